"""Which work trees form a repository.

A session belongs for good to the repository in which it began. The store keeps a checkout for each
way in which that repository has been seen. Two checkouts are related if they share a git folder,
even one that has moved since, or an origin in any of its spellings. Nothing else joins them: not
a path, not a folder's name, and not a common history.

A clone that gets its first origin brings its sessions along to the other clones. One whose origin
is changed still reads what it read before, but records in the new origin's repository, so the two
origins' other clones stay apart. What the person chose goes by where a checkout records, too.
"""

from pathlib import Path

from msgspec.structs import replace

from thinkserver.thinking.model.project import Checkout
from thinkserver.thinking.model.session import Session
from thinkserver.thinking.model.store import Reader, Repository, Writer
from thinkserver.thinking.projects.checkout import clone_id_at


def repository_of(reader: Reader, here: Checkout) -> Repository:
    return tuple(sorted({other.repository for other in _related(reader, here)}))


def register(writer: Writer, here: Checkout) -> int:
    """The repository in which this checkout records."""
    related = _related(writer, here)
    if related and not _speaks_for_itself(here):
        latest = related[-1]
        if (here.project, latest.repository) not in {(it.project, it.repository) for it in related}:
            seen = replace(here, origin=here.origin or latest.origin, key=None)
            writer.save_checkout(replace(seen, repository=latest.repository))
        return latest.repository
    for other in related:
        now = replace(other, origin=here.origin, main=here.main, clone_id=here.clone_id)
        if _is_earlier_state(here, other) and now != other:
            writer.save_checkout(now)
    own = _recorded_in(here, related) or [writer.create_repository()]
    stored = {(_ties(other), other.repository) for other in _related(writer, here)}
    for repository in own:
        if (_ties(here), repository) not in stored:
            writer.save_checkout(replace(here, key=None, repository=repository))
    return min(own)


def choice_of(reader: Reader, here: Checkout) -> str | None:
    choices = reader.choices()
    own = _recorded_in(here, _related(reader, here))
    return next((choices[key] for key in own if key in choices), None)


def choose(writer: Writer, here: Checkout, url: str | None) -> None:
    register(writer, here)
    for key in _recorded_in(here, _related(writer, here)):
        writer.save_choice(key, url)


def checkout_of(reader: Reader, session: Session) -> Checkout:
    """As it was last seen."""
    named = (it for it in reader.checkouts([session.project]) if it.project == session.project)
    *_, last = (it for it in named if it.repository == session.repository)
    return replace(last, key=None, repository=0)


def _recorded_in(here: Checkout, related: list[Checkout]) -> list[int]:
    """What `register` picks from. It leaves out the repository of a former origin."""
    if not here.is_known:
        return [latest.repository for latest in related[-1:]]
    own = (it for it in related if _is_earlier_state(here, it) or _share_an_origin(here, it))
    return sorted({it.repository for it in own})


def _related(reader: Reader, here: Checkout) -> list[Checkout]:
    # The folder that it was cloned from, if that has no origin of its own.
    source = (here.origin or "").rpartition("#")[0]
    ties = list(filter(None, (*_ties(here), *here.spellings, here.as_origin, source)))
    signs = _share_an_origin, _share_a_git_folder, _share_a_place
    return [it for it in reader.checkouts(ties) if any(sign(here, it) for sign in signs)]


def _ties(checkout: Checkout) -> tuple[str | None, ...]:
    return checkout.project, checkout.origin, checkout.main, checkout.clone_id


def _speaks_for_itself(here: Checkout) -> bool:
    """Not so for a mere name, or where git gave no answer."""
    return here.is_known and here.origin != here.project


def _is_earlier_state(here: Checkout, related: Checkout) -> bool:
    return related.origin is None and here.origin != related.as_origin


def _share_an_origin(here: Checkout, other: Checkout) -> bool:
    is_ours = other.origin is not None and other.origin in (here.origin, *here.spellings)
    return is_ours or other.origin == here.as_origin or here.origin == other.as_origin


def _share_a_place(here: Checkout, other: Checkout) -> bool:
    """A path counts only where one of the two has nothing better to go by."""
    if other.project != here.project or (here.clone_id and other.clone_id):
        return False
    return not (_speaks_for_itself(here) and (other.origin or other.main))


def _share_a_git_folder(here: Checkout, other: Checkout) -> bool:
    if here.main is None or other.main is None:
        return False
    if None in (here.clone_id, other.clone_id):
        return here.main == other.main and not (here.origin and other.origin)
    if here.clone_id != other.clone_id:
        return False
    # A copy has the same id. It was a move only if the old place no longer does.
    machine, _, path = other.main.partition(":")
    if Path(other.main).is_absolute():
        return here.main == other.main or clone_id_at(Path(other.main)) != other.clone_id
    return here.main == other.main or f"{machine}:{clone_id_at(Path(path))}" != other.clone_id
