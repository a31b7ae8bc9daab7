from bisect import insort
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter

MOST_PROBLEMS = 20
TIME = "%Y-%m-%d %H:%M:%S UTC"


@dataclass(frozen=True)
class Problem:
    # Its place in the record, by which the first bad event is found.
    place: float
    text: str


@dataclass
class Report:
    events: int = 0
    # Events that no checkpoint covers yet.
    unsigned: int = 0
    last_checkpoint_at: datetime | None = None
    erased: int = 0
    writes: int = 0
    # Writes whose evidence was erased, wholly or in part.
    writes_checked_in_part: int = 0
    warnings: list[str] = field(default_factory=list)
    # The earliest few, in order.
    problems: list[Problem] = field(default_factory=list)
    problem_count: int = 0
    # Goes before each new problem: the line that is being read, in a file.
    where: str = ""

    def fail(self, place: float, text: str) -> None:
        self.add(self.problem(place, text))

    def problem(self, place: float, text: str) -> Problem:
        return Problem(place, self.where + text)

    def add(self, problem: Problem) -> None:
        self.problem_count += 1
        insort(self.problems, problem, key=attrgetter("place"))
        del self.problems[MOST_PROBLEMS:]

    def lines(self) -> list[str]:
        lines = [f"Events: {self.events:,}."]
        if self.last_checkpoint_at:
            lines.append(f"Last checkpoint: {self.last_checkpoint_at:{TIME}}.")
        lines.append(f"Events newer than the last checkpoint: {self.unsigned:,}.")
        lines.append(f"Executed writes checked against their approvals: {self.writes:,}.")
        if self.erased:
            lines.append(f"Events whose details were erased: {self.erased:,}.")
        if self.writes_checked_in_part:
            lines.append(
                f"Of those writes, {self.writes_checked_in_part:,} lost evidence to erasure. "
                "Each was approved before it started, but its digest, rule and votes can no "
                "longer all be checked."
            )
        lines += [f"Warning: {warning}" for warning in self.warnings]
        lines += [f"Problem: {problem.text}" for problem in self.problems]
        if more := self.problem_count - len(self.problems):
            lines.append(f"Further problems, not listed: {more:,}.")
        return lines
