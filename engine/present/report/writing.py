"""The three forms that any report takes."""

import os
from abc import ABC, abstractmethod
from functools import cached_property

from engine.outputs import REPORT_SUFFIXES, OutputFile
from engine.present.report.outline import Outline
from engine.present.report.webpage import as_html


class Document(ABC):
    @cached_property
    @abstractmethod
    def outline(self) -> Outline: ...

    def html(self) -> str:
        return as_html(self.outline)

    def docx(self) -> bytes:
        from engine.present.report.word import as_docx  # Matplotlib takes memory that most visits never need

        return as_docx(self.outline)

    def xlsx(self) -> bytes:
        from engine.present.report.workbook import as_xlsx

        return as_xlsx(self.outline)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a web page for .html, a Word document for .docx, or the tables as a workbook for .xlsx."""
        output = OutputFile(REPORT_SUFFIXES, path)
        render = {".docx": self.docx, ".xlsx": self.xlsx}.get(output.suffix)
        output.check()
        output.write([render() if render else self.html().encode(errors="replace")])
