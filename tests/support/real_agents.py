"""A scripted model for the real agents. It knows what each of them calls its tools."""

from support.model import Use


def load(request, name):
    """Give the call by which this agent loads a skill."""
    if "Skill" in request.tools:
        return Use("Skill", skill=name)
    if "skill" in request.tools:
        return Use("skill", name=name)
    if "skill_view" in request.tools:
        return Use("skill_view", name=name)
    return shell(request, f"cat .agents/skills/{name}/SKILL.md")


def shell(request, command):
    if "Bash" in request.tools:
        return Use("Bash", command=command)
    if "bash" in request.tools:
        return Use("bash", command=command, description="Run it")
    if "terminal" in request.tools:
        return Use("terminal", command=command)
    return Use("exec_command", cmd=command)


def calls_made(request):
    return sum(message["role"] == "tool" for message in request.body["messages"])
