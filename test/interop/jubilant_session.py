"""Drives billet through jubilant, as a charm's integration test would. Prints what it saw, as JSON."""

import json
import sys

import jubilant

cli, model, charm = sys.argv[1:]
juju = jubilant.Juju(cli_binary=cli, wait_timeout=180)
seen = {"version": juju.version().tuple}


def settle(message):
    """Waits until every unit says `message`, and gives their names."""

    def says_it(status):
        units = status.apps["web"].units.values()
        return jubilant.all_active(status) and all(unit.workload_status.message == message for unit in units)

    return sorted(juju.wait(says_it, error=jubilant.any_error, delay=0.2).apps["web"].units)


juju.add_model(model)
juju.deploy(charm, "web", config={"port": 80}, constraints={"cores": 1}, num_units=2)
seen["right after deploy"] = sorted(juju.status().apps["web"].units)
seen["deployed"] = settle("hello 80")

juju.config("web", {"greeting": "hi there"}, reset="port")
seen["config"] = juju.config("web")
seen["configured"] = settle("hi there")

juju.add_unit("web", to="1")
seen["added"] = settle("hi there")
seen["machine of the new unit"] = juju.status().apps["web"].units["web/2"].machine

juju.remove_unit("web/0")
juju.wait(lambda status: "web/0" not in status.apps["web"].units, delay=0.2)
seen["removed"] = settle("hi there")

try:
    juju.deploy(charm, "other", force=True)
except jubilant.CLIError as error:
    seen["refusal"] = error.stderr

juju.destroy_model(model, destroy_storage=True)
print(json.dumps(seen))
