"""Whose words are whose, and which calls were stopped rather than failed."""

import json

import pytest

from budwood.traces.reading import read_bytes
from budwood.traces.session import from_line
from support import traces
from support.traces import CORRECTION, REQUEST, claude_record, codex_record, lines, messages

DECLINED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def one(records):
    reading = read_bytes(lines(records))
    [session] = reading
    assert reading.skipped_records == 0
    return session


def users(session):
    return [(turn.text, turn.after) for turn in session.turns if turn.role == "user"]


def statuses(session):
    return [call.status for call in session.calls]


def claude_calls(*results, tool="Bash", is_error=True):
    uses = [{"type": "tool_use", "id": f"c{n}", "name": tool, "input": {}} for n in range(len(results))]
    records = [claude_record(0, "user", REQUEST), claude_record(1, "assistant", uses)]
    for n, text in enumerate(results):
        block = {"type": "tool_result", "tool_use_id": f"c{n}", "content": text, "is_error": is_error}
        records.append(claude_record(2 + n, "user", [block]))
    return records


def bookkeeping(kind, **fields):
    return {"type": kind, "sessionId": "s1", "timestamp": traces.ISO, **fields}


@pytest.mark.parametrize(
    ("result", "status", "after"),
    [
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", "cancelled", ""),
        ("<tool_use_error>Cancelled: parallel tool call Bash(ls) errored</tool_use_error>", "cancelled", ""),
        ("Exit code 137\n[Request interrupted by user for tool use]\nbuilding", "rejected", "interrupted"),
        ("Wall time: 3.1 seconds\naborted by user", "rejected", "interrupted"),
        ("aborted", "cancelled", ""),
        ("patch rejected by user", "rejected", "declined"),
        ("[Tool execution cancelled - terminal was skipped due to user interrupt]", "rejected", "interrupted"),
        ('{"output": "half\\n[Command interrupted]", "exit_code": 130}', "rejected", "interrupted"),
        ("[Operation Cancelled] Reason: User denied execution.", "rejected", "declined"),
        ("Error: the order was cancelled by the warehouse", "failed", ""),
        ("Exit code 1\nThe user rejected this offer", "failed", ""),
    ],
)
def test_a_stopped_call_is_no_failure_and_the_next_turn_says_what_it_follows(result, status, after):
    for records in (messages({"run": result}), [*claude_calls(result), claude_record(9, "user", CORRECTION)]):
        session = one(records)

        assert statuses(session) == [status]
        assert users(session) == [(REQUEST, ""), (CORRECTION, after)]


def test_a_reason_for_declining_counts_once_and_without_the_programs_note():
    refusal = f"{DECLINED}{CORRECTION}\n\nNote: The user's next message may contain a correction."

    assert users(one(claude_calls(refusal, refusal))) == [(REQUEST, ""), (CORRECTION, "declined")]


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        (
            "AskUserQuestion",
            'User has answered your questions: "Where?"="Staging", "When?"="Now". You can now continue.',
        ),
        ("request_user_input", '{"answers": {"where": {"answers": ["Staging"]}, "when": {"answers": ["Now"]}}}'),
        ("ask_user", '{"answers": {"0": "Staging", "1": "Now"}}'),
        ("ask_user", "User responded: Staging\nNow"),
        ("clarify", '{"question": "Where?", "user_response": "Staging\\nNow"}'),
    ],
)
def test_answers_are_the_users_and_the_questions_are_not(tool, result):
    assert users(one(claude_calls(result, tool=tool, is_error=False)))[1:] == [("Staging\nNow", "question")]


QUEUE = [
    bookkeeping("queue-operation", operation="enqueue", content=CORRECTION),
    bookkeeping("queue-operation", operation="remove"),
]
ATTACHED = bookkeeping("attachment", uuid="q", attachment={"type": "queued_command", "prompt": CORRECTION})


@pytest.mark.parametrize(
    "records",
    [
        [*claude_calls("12", is_error=False), ATTACHED],
        [*claude_calls("12", is_error=False), *QUEUE],
        [*claude_calls("12", is_error=False), *QUEUE, ATTACHED],
        claude_calls(
            f"12\n<system-reminder>\nThe user sent the following message:\n{CORRECTION}\n\n"
            "Please address this message and continue.\n</system-reminder>",
            is_error=False,
        ),
        messages({"run": f"12\n\n[OUT-OF-BAND USER MESSAGE - mid-turn]\n{CORRECTION}\n[/OUT-OF-BAND USER MESSAGE]"})[
            :3
        ],
    ],
)
def test_a_message_sent_during_a_call_counts_once(records):
    assert users(one(records)) == [(REQUEST, ""), (CORRECTION, "")]


def test_nothing_that_claude_code_wrote_is_the_users():
    notice = {"type": "queued_command", "commandMode": "task-notification", "prompt": "That failed."}
    session = one(
        [
            claude_record(0, "user", "Implement the following plan:\n\n# Plan", planContent="# Plan"),
            claude_record(1, "user", "This session is being continued from a previous conversation that ran out."),
            claude_record(2, "user", "That failed.", origin={"kind": "task-notification"}),
            claude_record(3, "user", "Stop hook feedback:\nYou forgot the tests."),
            bookkeeping("attachment", uuid="q", attachment=notice),
            claude_record(4, "user", ["[Request interrupted by user]", "Why is <system-reminder> shown?"]),
        ]
    )

    assert users(session) == [("Why is <system-reminder> shown?", "interrupted")]


def test_nothing_that_codex_wrote_is_the_users():
    said = [
        "Implement the plan.",
        "A previous agent produced the plan below to accomplish the user's task.\n\n# Plan",
        "Another language model started to solve this problem and produced a summary.",
        "<turn_aborted>\nThe user interrupted.\n</turn_aborted>",
        f"# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\n{CORRECTION}",
    ]

    session = one([codex_record(type="message", role="user", content=text) for text in said])

    assert users(session) == [(CORRECTION, "interrupted")]


def test_a_result_that_claude_code_wrote_before_its_call_is_joined_to_it():
    request, call, result = claude_calls("Exit code 1")

    assert statuses(one([request, result, call])) == ["failed"]


def test_a_result_with_no_call_and_a_record_of_another_format_are_counted():
    request, _, result = claude_calls("Exit code 1")
    reading = read_bytes(lines([request, result, codex_record(type="reasoning")]))

    assert (len(list(reading)), reading.unread) == (1, "Not read: 2 records.")


@pytest.mark.parametrize("spell", [json.dumps, lambda calls: [json.dumps(call) for call in calls]])
@pytest.mark.parametrize("header", [{}, {"id": "s1", "started_at": traces.TIME}])
def test_calls_stored_as_json_text_are_read(spell, header):
    said = [each | {"tool_calls": spell(each["tool_calls"])} if "tool_calls" in each else each for each in messages()]

    assert statuses(one([{"messages": said, **header}])) == ["ok", "failed"]


def test_gemini_cli():
    skill = '<activated_skill name="deploy">\n  <instructions>\n    Ship it.\n  </instructions>\n</activated_skill>'
    chat = traces.gemini_chat(
        ("user", [{"text": "<session_context>\n- **Workspace Directories:**\n  - /srv/shop\n</session_context>"}]),
        ("user", [{"text": REQUEST}, {"text": "\n--- Content from referenced files ---"}, {"text": "That's wrong"}]),
        ("gemini", "", traces.gemini_call("activate_skill", "success", skill, name="deploy")),
        ("user", [{"text": "System: Please continue."}]),
        ("gemini", "", traces.gemini_call("replace", "error", "Failed to edit")),
        (
            "gemini",
            "",
            traces.gemini_call(
                "exit_plan_mode", "success", "Plan rejected. User feedback: Less\n\nThe plan is stored at: a"
            ),
        ),
        (
            "gemini",
            "",
            traces.gemini_call("write_file", "cancelled", "[Operation Cancelled] Reason: User denied execution."),
        ),
        ("user", CORRECTION),
    )
    summary = {"id": "new", "type": "user", "content": "A summary"}
    as_lines = one([*chat[:3], chat[3] | {"toolCalls": []}, *chat[3:], {"$set": {"messages": [summary, chat[-1]]}}])

    assert as_lines == one([chat[0] | {"messages": chat[1:]}])
    assert (as_lines.skills, as_lines.directory) == (["deploy"], "/srv/shop")
    assert statuses(as_lines) == ["ok", "failed", "rejected", "rejected"]
    assert users(as_lines) == [(REQUEST, ""), ("Less", "declined"), (CORRECTION, "declined")]


def test_a_gemini_chat_from_an_unknown_folder_does_not_pass_for_one_with_none():
    assert one(traces.RECORDS["gemini-cli"]).directory == "Gemini CLI project 000000000000"


def test_copilot_cli():
    refusal = {"message": "The user rejected this tool call. User feedback: Not there", "code": "denied"}
    log = traces.copilot_log(
        ("user.message", {"content": REQUEST, "transformedContent": f"<reminder>No.</reminder>{REQUEST}"}),
        *traces.copilot_call("skill", {"skill": "deploy"}, result={"content": "Skill loaded."}),
        ("skill.invoked", {"name": "deploy", "content": "# Deploy\nShip it."}),
        ("user.message", {"content": "That's wrong", "source": "skill-deploy"}),
        ("tool.user_requested", {"toolCallId": "own", "toolName": "local_shell"}),
        ("tool.execution_complete", {"toolCallId": "own", "success": False}),
        *traces.copilot_call("bash", {"command": "git push"}, error=refusal),
        *traces.copilot_call("view", {"path": "a"}, error={"message": "Path does not exist", "code": "failure"}),
        ("abort", {"reason": "user_initiated"}),
        ("user.message", {"content": CORRECTION}),
        ("user.message", {"content": "Look around", "source": "agent-1"}),
    )
    log[-1]["agentId"] = "helper"
    main, side = read_bytes(lines(log))

    assert [len(step.lines) for step in main.steps if step.type == "skill"] == [2]
    assert statuses(main) == ["ok", "rejected", "failed"]
    assert users(main) == [(REQUEST, ""), ("Not there", "declined"), (CORRECTION, "interrupted")]
    assert (side.delegated, users(side)) == (True, [("Look around", "")])


def test_opencode():
    refusal = "The user rejected permission to use this specific tool call with the following feedback: Not there"
    aborted = {"role": "assistant", "error": {"name": "MessageAbortedError"}}
    session = one(
        traces.opencode_export(
            ("user", REQUEST, {"type": "text", "text": "That's wrong", "synthetic": True}),
            ("assistant", traces.opencode_call("skill", {"name": "deploy"}, output="<skill_content>\nShip it.")),
            ("assistant", traces.opencode_call("edit", {}, error=refusal)),
            ("user", {"type": "compaction"}),
            ({"role": "assistant", "summary": True}, "A summary"),
            (aborted, traces.opencode_call("bash", {}, error="Tool execution aborted")),
            ("user", CORRECTION),
        )
    )

    assert (session.skills, statuses(session)) == (["deploy"], ["ok", "rejected", "rejected"])
    assert users(session) == [(REQUEST, ""), ("Not there", "declined"), (CORRECTION, "interrupted")]
    assert len(session.turns) == 3


def test_a_stored_session_of_the_first_version_keeps_its_steps_and_loses_its_false_failures():
    def call(status, result):
        return {"tool": "Bash", "arguments": "", "at": None, "status": status, "result": result, "type": "call"}

    steps = [
        {"name": "deploy", "at": 5.0, "type": "skill"},
        call("failed", "Exit code 1"),
        call("rejected", DECLINED),
        call("failed", "<tool_use_error>Sibling tool call errored</tool_use_error>"),
        {"role": "user", "text": CORRECTION, "at": None, "type": "turn"},
    ]
    session = from_line(json.dumps({"budwood_trace": 1, "id": f"claude-code:{'0' * 20}", "steps": steps}))

    assert (session.length, session.skills) == (8, ["deploy"])
    assert statuses(session) == ["failed", "rejected", "cancelled"]
    assert users(session) == [(CORRECTION, "declined")]


def test_an_app_s_instructions_and_a_queued_notice_of_a_task_are_not_the_user_s_words():
    opening = claude_record(0, "user", f"<system_instruction>You work inside an app.</system_instruction>\n{REQUEST}")
    notice = bookkeeping("queue-operation", operation="enqueue", content='{"task_id":"a1","task_type":"local_agent"}')

    assert users(one([opening, notice, QUEUE[1]])) == [(REQUEST, "")]
