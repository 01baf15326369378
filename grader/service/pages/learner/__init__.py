"""A student's pages: their work at a glance, each exercise with its lesson and editor, and handing in."""

from fastapi import APIRouter

from grader.service.pages.learner import exercise, hand_in, overview

router = APIRouter()
for _pages in (overview, exercise, hand_in):
    router.include_router(_pages.router)
