from grader.course import find_exercise
from grader.marking.formulas import mark_formulas

EXERCISE = find_exercise("4")


def mark_sheet(text, judge=None):
    return mark_formulas(EXERCISE, text.encode(errors="replace"), judge)


def mark(name, text, judge=None):
    [check] = [each for each in mark_sheet(f"{name} = {text}", judge).checks if each.name == name]
    return check
