from typing import NamedTuple


class Row(NamedTuple):
    measure: str
    figures: str
    target: str = ""
    is_met: bool = True

    def __str__(self):
        verdict = ("met" if self.is_met else "NOT MET") if self.target else ""
        return f"| {self.measure} | {self.figures} | {self.target} | {verdict} |"
