"""Write the hooks of Claude Code's table into plugin.json."""

import json
from pathlib import Path

from thinkserver.hosts.claude_code import PLUGIN
from thinkserver.setup.editing import Draft, Note
from thinkserver.setup.hook_lists import HookLists

path = Path(__file__).with_name("plugin.json")
manifest, draft = json.loads(path.read_text()), Draft({}, Note())
HookLists(PLUGIN, list(PLUGIN.hooks), ["thinkserver"])(draft)
hooks = draft.document["hooks"]
hooks["SessionStart"][0]["hooks"] = manifest["hooks"]["SessionStart"][0]["hooks"]  # uv starts it
path.write_text(json.dumps(manifest | {"hooks": hooks}, indent=2) + "\n")
