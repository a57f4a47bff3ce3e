"""Suggested condition states, from rules that users can read and edit."""

from bridgeseg.grading.elements import element_of
from bridgeseg.grading.grades import grade, grade_all, severity, state_text, worst_first
from bridgeseg.grading.rules import Rules, load_rules, stored_rules

__all__ = [
    "Rules",
    "element_of",
    "grade",
    "grade_all",
    "load_rules",
    "severity",
    "state_text",
    "stored_rules",
    "worst_first",
]
