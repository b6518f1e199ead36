"""Run a notebook in a real kernel: each figure must appear once, and the report inline."""

import sys

import nbformat
from nbclient import NotebookClient

notebook = nbformat.read(sys.argv[1], as_version=4)
NotebookClient(notebook, timeout=300).execute()
reports = 0
for cell in (each for each in notebook.cells if each.cell_type == "code"):
    shown = [output.get("data", {}) for output in cell.outputs]
    figures = sum("image/png" in data for data in shown)
    assert figures == ("figure" in cell.metadata.get("tags", [])), (figures, cell.source)
    assert not any("Warning" in output.get("text", "") for output in cell.outputs), cell.outputs
    reports += sum('class="ale-report' in data.get("text/html", "") for data in shown)
assert reports == 1, reports
print(f"Ran {sys.argv[1]}")
