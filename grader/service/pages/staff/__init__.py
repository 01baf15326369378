"""The staff's pages. `router` is for each assignment, and `course_router` for the whole course."""

from fastapi import APIRouter

from grader.service.pages.staff import assignment, course, previews

router = assignment.router
course_router = APIRouter()
course_router.include_router(course.router)
course_router.include_router(previews.router)
