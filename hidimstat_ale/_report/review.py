# MOVED
from hidimstat_ale._report.explanation_page import render_review as render_review
