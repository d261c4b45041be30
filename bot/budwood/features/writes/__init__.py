"""Changes that an agent or a person asks for outright: `skill_manage` and `memory`, and what waits for approval."""
