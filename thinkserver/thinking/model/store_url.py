"""The URL of a shared store. It may hold a password, so no message repeats it as given."""

import re

LOCAL = "local"
"""In place of a URL: the store in the storage folder."""
STORE_VARIABLE = "THINKSERVER_STORE"

_PASSWORD_AFTER_USER = r"(://[^:/\s]*):(?:[^?\s]*|[^/\s]*)@"
_PASSWORD_PARAMETER = r"(?<=[?&])\w*password=[^&\s]*&|[?&]\w*password=[^&\s]*(?!\S)"


def check_store_url(url: str) -> str:
    scheme, _, rest = url.partition("://")
    if scheme not in ("postgresql", "postgres"):
        raise ValueError("a store's URL must start with postgresql://")
    # libpq would take the rest of such a password for the host, and name that in its errors.
    if re.search(r"[@/].*@|\s", rest):
        raise ValueError(
            "in a store's URL, write a space as %20, and in its user and password"
            " write @ as %40 and / as %2F"
        )
    return url


def without_password(text: str) -> str:
    """With the password taken out of any URL in it."""
    return re.sub(_PASSWORD_AFTER_USER, r"\1@", re.sub(_PASSWORD_PARAMETER, "", text))
