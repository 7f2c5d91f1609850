"""The list of requirements against the checks that exist."""

import json

from conformance.harness.checks import CHECKS
from conformance.harness.registry import Level
from conformance.harness.requirements import COVERED_REVISIONS, REQUIREMENTS

BY_ID = {check.id: check for check in CHECKS}


def test_a_requirement_has_a_reason_or_a_must_that_runs_under_its_revisions():
    for requirement in REQUIREMENTS:
        checks = [BY_ID[check_id] for check_id in requirement.checks]
        enforced = {r for check in checks if check.level is Level.MUST for r in check.revisions}
        assert requirement.unchecked or enforced >= set(requirement.revisions), requirement.text


def test_every_must_rests_on_a_requirement_under_each_revision():
    for revision in COVERED_REVISIONS:
        musts = {c.id for c in CHECKS if c.level is Level.MUST and revision in c.revisions}
        cited = {i for each in REQUIREMENTS if revision in each.revisions for i in each.checks}
        assert musts <= cited, revision


def test_coverage_needs_no_server_and_agrees_with_its_json(conformance):
    text = conformance("--coverage").stdout
    rows = json.loads(conformance("--coverage", "--json").stdout)["requirements"]
    assert {row["revision"] for row in rows} == set(COVERED_REVISIONS)
    for row in rows:
        assert row["section"].startswith(row["revision"])
        for part in (row["section"], row["requirement"], row["reason"] or "", *row["checks"]):
            assert part in text
