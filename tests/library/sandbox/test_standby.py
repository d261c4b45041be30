"""The container that a run starts ahead of its next job."""

import subprocess

import pytest

from budwood.base.values import new_run_id
from budwood.sandbox.container import find_engine
from budwood.sandbox.launch import Sandbox
from budwood.sandbox.probe import Probe
from budwood.sandbox.protocol import Order, Output
from budwood.sandbox.standby import Standby
from support.image import build_image


def test_each_job_gets_a_container_of_its_own_with_enough_time_and_none_is_left():
    sandbox, run_id = Sandbox(find_engine(build_image()), build_image(), 512, runs_untrusted_code=True), new_run_id()
    standby = Standby(sandbox, run_id)

    def perform(seconds):
        with standby.start(seconds) as process:
            process.stdin.write(Order.of(Probe()).model_dump_json().encode() + b"\n")
            process.stdin.flush()
            assert Output.model_validate_json(process.stdout.readline()).result == {}
            options = dict(word.split("=", 1) for word in process.args if "=" in word)
            return options["--name"], int(options["--timeout"])

    try:
        standby.prepare(60)
        with pytest.raises(KeyboardInterrupt), standby.start(60):
            raise KeyboardInterrupt
        names, timeouts = zip(perform(59), perform(600), strict=True)
    finally:
        standby.close()

    # The first was started before its job came, and outlived a stopped job. The next would have run out of time.
    assert len(set(names)) == 2 and timeouts == (90, 630)
    assert run_id not in subprocess.check_output([sandbox.engine, "ps", "--all", "--format={{.Names}}"], text=True)
