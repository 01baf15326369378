"""The next step when code fails and no known mistake explains it."""

import re

from grader.sandbox import Fault

BY_HAND = "Work this call out on paper, then print your function's values step by step to find where they part."
BY_THE_TASK = "Make this call in Python yourself, and hold the result against what the exercise asks for."
BY_THE_FORM = "Hold what your return line hands back against the example in the function's description."

# The first that is found in "kind type: message" applies.
_FOR_FAULTS = {
    r"not saved as UTF-8": "Look for 'Save with encoding' or 'Save as' in your editor's menu.",
    r"^syntax TabError": "This line and those near it mix tabs with spaces. Indent them all again, with spaces only.",
    r"^syntax .*invalid (non-printable )?character": "Text pasted from a page or a word processor brings such "
    "characters, which look like a quote, a minus or a space. Type that line again.",
    r"^syntax": "Python cannot run the file until this is mended. Look at that line and the one before it.",
    r"^cpu": "Find the loop at that line. What must change for it to end, and does every pass change it?",
    r"^memory": "Find what grows at that line. What must change for its loop to end?",
    r"^recursion": "Find where the function calls itself, or one of the same name. What would make it stop?",
    r"^(wall|input|exit|forbidden)": "Take that out: a function needs only its arguments, and returns its result.",
    r"No module named '(exercises\.)?exercise\d+'": "This file imports another exercise, which is not among your "
    "files. Put the two in one folder, or hand in that one too.",
    r"ModuleNotFoundError": "Check the spelling. You can import the standard library, NumPy, and the .py files "
    "directly beside this one, but no folder.",
    r"circular import": "Two of your files import each other. Let only the later exercise import the earlier one.",
    r"NameError": "Check the name's spelling, and that it is imported or given a value before this line.",
    r"UnboundLocalError": "Give the variable a value first. If it has the name of a function that you call, rename it.",
    r"object is not callable": "Either a * is missing before a bracket, or a variable has taken the name of a "
    "function, such as sum, and needs another.",
    r"NoneType": "Find which value is None. Calls such as shuffle, sort and append change a list and return None.",
    r"IndexError": "Print the index and the length of the list. The first index is 0, and the last is length - 1.",
    r"ZeroDivisionError": "Print what that line divides by, and trace back to where it becomes 0.",
}


def for_fault(fault: Fault) -> str:
    text = f"{fault.kind} {fault.type}: {fault.message}"
    return next(
        (advice for pattern, advice in _FOR_FAULTS.items() if re.search(pattern, text)),
        "Run the code in Python yourself, and print the values that the line above works with.",
    )
