"""The tutorial in docs/tools.md, run from the page's own code blocks."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support.driving import results
from tests.support.model_server import call, say
from tests.support.servers import free_port, is_listening, wait_for
from tests.support.site import ROOT, Site

EXAMPLE = ROOT / "examples/shop"
PAGE = (ROOT / "docs/tools.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"`(\w+\.py)`:\n\n```python\n(.*?)```", PAGE, re.DOTALL))


@pytest.fixture
def folder(tmp_path):
    shutil.copy(EXAMPLE / "shop_api.py", tmp_path)
    for name, code in FILES.items():
        (tmp_path / name).write_text(code)
    return tmp_path


@pytest.fixture
def shop_url(folder):
    port = free_port()
    with subprocess.Popen([sys.executable, "shop_api.py", str(port)], cwd=folder) as process:
        wait_for(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}"
        process.kill()


def test_the_page_and_the_example_folder_hold_the_same_code():
    names = ["shop_tools.py", "test_shop_tools.py"]
    assert {name: (EXAMPLE / name).read_text() for name in names} == FILES


@pytest.mark.slow
def test_the_tutorials_own_tests_pass(folder):
    command = [sys.executable, "-m", "pytest", "--ds=project.settings"]
    env = Site(folder, PYTHONPATH=str(ROOT)).env
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert "4 passed" in done.stdout, done.stdout + done.stderr


@pytest.mark.slow
def test_a_customer_searches_and_orders_with_the_help_desk_off(folder, shop_url, model):
    variables = {"SAYSO_TOOLS": "shop_tools", "SAYSO_HELPDESK": "false", "SHOP_URL": shop_url}
    model.script(call("search_products", query="floor"), call("create_order", sku="LMP-02"))
    model.script(say("Ordered."))

    with Site(folder, **model.env, **variables) as site:
        customer, supervisor = site.api("customer"), site.api("supervisor")
        path = f"/conversations/{customer.post('/conversations', json={}).json()['id']}"
        customer.post(f"{path}/messages", json={"text": "Buy a floor lamp."})
        (request,) = wait_for(lambda: supervisor.get("/approvals?state=pending").json()["items"])
        decision = {"decision": "approve", "digest": request["digest"]}
        supervisor.post(f"/approvals/{request['id']}/decisions", json=decision)
        wait_for(lambda: customer.get(path).json()["messages"][-1]["text"] == "Ordered.")

    assert model.requests[0].tools == ["create_order", "search_products", "action_update"]
    found, ordered = results(model.requests[-1])
    assert (found["products"][0]["sku"], ordered) == ("LMP-02", {"order_id": "SHOP-1"})


@pytest.mark.slow
def test_a_tools_own_template_is_found_or_stops_the_start(folder):
    code = FILES["shop_tools.py"].replace("@write_tool(", '@write_tool(template="order.html", ')
    (folder / "shop_tools.py").write_text(code)
    (folder / "order.html").write_text("{{ arguments.quantity }} of {{ arguments.sku }}")

    def check(**variables):
        site = Site(folder, SAYSO_TOOLS="shop_tools", **variables)
        return site.manage("tools", "check", check=False)

    assert check().stderr.startswith("SAYSO_TEMPLATES: ")
    assert check(SAYSO_TEMPLATES=".").returncode == 0
