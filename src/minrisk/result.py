"""What every result can do: print, show in a notebook, give its figures, and save a page.

`minrisk.report` lies below the subjects, so a result may import it. Do so inside `charts` or
`to_html`, since it loads Matplotlib. It imports no subject: hand it all that it shows.
"""

import os
from abc import ABC, abstractmethod
from typing import Any

from minrisk.summary import Chart, Summary


class Result(ABC):
    """The base of every result. `print(result)` gives what its command prints.

    A subclass gives `to_dict` and `summary`, and perhaps `charts`. Only a page with a layout of its
    own overrides `to_html`. A dataclass passes `repr=False`, to keep this `__repr__`.
    """

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """All the figures, as the command's `--json` prints them."""

    @abstractmethod
    def summary(self) -> Summary:
        """The result in sentences and tables."""

    def charts(self) -> list[Chart]:
        """The charts of its page, each a title, a Matplotlib figure and a note."""
        return []

    def to_html(self) -> str:
        """The page that `save_report` writes."""
        from minrisk.report.page import summary_page

        return summary_page(self._page_summary(), self.charts)

    def _page_summary(self) -> Summary:
        """What the page says, if that is not quite what is printed."""
        return self.summary()

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write an HTML page with charts, which works offline."""
        from minrisk.report.page import save_page

        save_page(path, self.to_html())

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
