"""Drives python-libjuju for libjuju.test.ts: `libjuju_client.py SCENARIO`, with the connection as JSON in BILLET."""

import asyncio
import json
import os
import sys

from juju.errors import JujuAPIError
from juju.model import Model


def say(**fields):
    print(json.dumps(fields), flush=True)


async def watch(model):
    """Prints each machine delta, with what the client's own Machine makes of it, until it is killed."""

    async def on_change(delta, old, new, model):
        say(type=delta.type, data=delta.data)
        if new is not None and new.alive and new.agent_status == "started":
            say(status=new.status, agent_version=str(new.agent_version), address=new.dns_name)

    model.add_observer(on_change, entity_type="machine")
    say(connected=model.name)
    await asyncio.Event().wait()


async def wait_for_idle(model):
    say(connected=model.name)
    await model.wait_for_idle(["web"], status="active", idle_period=1, wait_for_exact_units=2)
    say(units={name: [unit.workload_status, unit.agent_status, unit.machine.status] for name, unit in model.units.items()})
    try:
        await model.applications["web"].add_unit()
    except JujuAPIError as error:
        say(refused=error.message)


async def main():
    given = json.loads(os.environ["BILLET"])
    model = Model()
    await model.connect(
        endpoint=given["endpoint"], uuid=given["uuid"], cacert=given["cacert"], username="any", password=given["token"]
    )
    await {"watch": watch, "wait_for_idle": wait_for_idle}[sys.argv[1]](model)
    await model.disconnect()


asyncio.run(main())
