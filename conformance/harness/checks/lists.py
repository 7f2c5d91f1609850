"""What holds for the lists of tools, prompts and resources alike."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from ..calls import answered
from ..clients import ACCEPTING, PLAIN, Client
from ..connection import Connection
from ..errors import NoReplyError, NotApplicableError, ViolationError
from ..protocol import FEATURES, LISTS, MODERN, as_array, as_object
from ..registry import Level, audit, probe
from ..session import Server, Session
from ..transcript import Sent, Transcript


@dataclass(frozen=True)
class _Listing:
    first_page: Sent
    names: frozenset[str]


# By feature.
_Listings = dict[str, _Listing]


@probe("lists.same-everywhere", Level.MUST, "server/tools#capabilities", revisions=MODERN)
def same_everywhere(session: Session) -> None:
    """No list varies by connection, or with what has been asked on it."""
    features = [
        feature for feature in FEATURES if session.declares(feature) and _works(session, feature)
    ]
    if not features:
        raise NotApplicableError("the server has no list that can be read")

    def in_new_process(first_client: Client) -> tuple[_Listings, _Listings]:
        connection = session.server.launcher.launch(session.revision)
        connection.client = first_client
        connection.request(session.dialect.echo_method)
        connection.client = PLAIN
        return _list(connection, features), _list(connection, features)

    with contextlib.suppress(NotApplicableError):
        answered(session)
    used = _list(session.connection, features)
    visits = [in_new_process(PLAIN), in_new_process(ACCEPTING)]
    for feature in features:
        seen = {listings[feature].names for visit in visits for listings in visit}
        if len(seen) > 1:
            # A list may change over time, so only a difference that comes again is a fault.
            again = [*visits, in_new_process(PLAIN)]
            _judge_difference(feature, [(one[feature], two[feature]) for one, two in again])
        elif feature != "resources" and not session.declares(f"{feature}.listChanged"):
            # A call may well create a resource, or make a change that the server announces.
            _expect_same(feature, used[feature], visits[0][0][feature], "on a new connection")


def _judge_difference(feature: str, visits: list[tuple[_Listing, _Listing]]) -> None:
    """Each visit is two listings by one process. The first and the third visit are alike."""
    (first, repeated), (second, _), (third, third_repeated) = visits
    if (first.names, repeated.names) == (third.names, third_repeated.names):
        _expect_same(feature, repeated, first, "a moment before")
    is_steady = all(one.names == two.names for one, two in visits)
    # Each start may leave a file behind, which is a new resource for every client.
    only_grows = feature == "resources" and first.names <= second.names <= third.names
    if is_steady and not only_grows and second.names != third.names:
        _expect_same(feature, second, first, "on another connection")


def _expect_same(feature: str, listing: _Listing, other: _Listing, where: str) -> None:
    differing = ", ".join(sorted(listing.names ^ other.names))
    expected = f"the {feature} that were listed {where}; these differ: {differing}"
    listing.first_page.expect(not differing, expected, f"server/{feature}#capabilities")


def _works(session: Session, feature: str) -> bool:
    try:
        return session.pages(f"{feature}/list")[-1].succeeded
    except NoReplyError:
        return False


def _list(connection: Connection, features: list[str]) -> _Listings:
    listings = {}
    for feature in features:
        pages = connection.pages(f"{feature}/list")
        if not pages[-1].succeeded:
            raise NotApplicableError(f"{feature}/list failed")
        key = "uri" if feature == "resources" else "name"
        entries = (
            as_object(entry) for page in pages for entry in as_array(page.result.get(feature))
        )
        listings[feature] = _Listing(pages[0], frozenset(str(entry.get(key)) for entry in entries))
    return listings


@audit(
    "lists.cache-scope",
    Level.MUST,
    "server/utilities/caching#interaction-with-pagination",
    revisions=MODERN,
)
def cache_scope(transcript: Transcript, _: Server) -> Iterator[ViolationError]:
    """Every page of a list has the `cacheScope` of the page before it."""
    latest: dict[str, Sent] = {}
    for page in transcript.successes():
        if page.method not in LISTS:
            continue
        before = latest.get(page.method)
        if (
            before
            and "cursor" in page.params
            and page.params["cursor"] == before.result.get("nextCursor")
        ):
            scope = before.result.get("cacheScope")
            if scope and page.result.get("cacheScope", scope) != scope:
                yield page.violation(f"cacheScope {scope}, as on the page before")
        latest[page.method] = page
