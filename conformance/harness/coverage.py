"""Prints each requirement with its checks, or with the reason why it has none."""

import itertools
import json

from .citations import cite
from .errors import SetupError
from .requirements import COVERED_REVISIONS, REQUIREMENTS, Requirement


def coverage_as_text(revisions: tuple[str, ...]) -> str:
    lines = []
    totals = []
    for revision, requirements in _by_revision(revisions).items():
        for section, group in itertools.groupby(requirements, lambda each: each.section):
            lines.append(cite(section, revision))
            for requirement in group:
                lines.append(f"  {requirement.text}")
                if requirement.checks:
                    lines.append(f"      checked by: {', '.join(requirement.checks)}")
                if requirement.unchecked:
                    label = "in part:" if requirement.checks else "no check:"
                    lines.append(f"      {label:11} {requirement.unchecked}")
        lines.append("")
        whole = sum(not each.unchecked for each in requirements)
        none = sum(not each.checks for each in requirements)
        totals.append(
            f"{revision}: {len(requirements)} requirements, {whole} checked,"
            f" {len(requirements) - whole - none} in part, {none} with no check possible"
        )
    return "\n".join(lines + totals)


def coverage_as_json(revisions: tuple[str, ...]) -> str:
    rows = [
        {
            "revision": revision,
            "section": cite(requirement.section, revision),
            "requirement": requirement.text,
            "checks": requirement.checks,
            "reason": requirement.unchecked or None,
        }
        for revision, requirements in _by_revision(revisions).items()
        for requirement in requirements
    ]
    return json.dumps({"requirements": rows}, indent=2)


def _by_revision(revisions: tuple[str, ...]) -> dict[str, list[Requirement]]:
    if not set(revisions) <= set(COVERED_REVISIONS):
        raise SetupError(f"--coverage describes only {' and '.join(COVERED_REVISIONS)}")
    return {
        revision: [each for each in REQUIREMENTS if revision in each.revisions]
        for revision in revisions or COVERED_REVISIONS
    }
