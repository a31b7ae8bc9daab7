"""What a 200-tool catalogue costs, and how often a search finds the tool that a case needs.

python -m tests.benchmarks.tool_search
"""

import json
import os
from pathlib import Path

import django

CASES = Path(__file__).parents[2] / "assistant/evals/cases/messages.jsonl"
# For each message, the English words that a model wrote in answer to find_tools' description.
QUERIES = json.loads(Path(__file__).with_name("tool_search_queries.json").read_text("utf-8"))


def main():
    from django.conf import settings

    from assistant.evals import casefile
    from assistant.loop import snapshots
    from assistant.tools import large_catalogue, registry
    from project.core.text import json_text

    settings.SAYSO_TOOLS = ["assistant.helpdesk.tools", "tests.support.distractors"]
    tools = registry.all_tools()
    whole = len(json_text(list(map(large_catalogue.definition, tools.values()))))
    sent = len(json_text(list(map(vars, snapshots.build(tools, None).tools))))
    print(f"{len(tools)} tools: a request sends {sent} of {whole} characters ({sent / whole:.1%})")

    def is_found(case, query):
        return case.tool in [
            tool["name"] for tool in large_catalogue.find(query, tools.values())["tools"]
        ]

    cases = [case for case in casefile.read(CASES, tools.values()).values() if case.tool]
    for label, query in [("a model's words", QUERIES.__getitem__), ("the message", str)]:
        found = sum(is_found(case, query(case.message)) for case in cases)
        print(f"By {label}: {found} of {len(cases)} ({found / len(cases):.0%})")


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    main()
