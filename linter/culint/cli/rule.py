"""`culint rule`."""

from argparse import Namespace

from culint.cli.main import CLEAN
from culint.engine.catalogue import all_rules, load_rule
from culint.output.json import as_json
from culint.output.rule_text import page, summary_of


def run(arguments: Namespace) -> int:
    rules = [load_rule(arguments.name)] if arguments.name else all_rules()
    if arguments.output_format == "json":
        entries = [
            {
                "name": rule.name,
                "severity": rule.severity,
                "default": rule.on_by_default,
                "summary": summary_of(rule),
                "documentation": rule.documentation,
            }
            for rule in rules
        ]
        print(as_json(entries[0] if arguments.name else entries), end="")
    elif arguments.name:
        print(page(rules[0]), end="")
    else:
        width = max(len(rule.name) for rule in rules)
        for rule in rules:
            state = "on" if rule.on_by_default else "off"
            print(f"{rule.name:<{width}}  {rule.severity:<7}  {state:<3}  {summary_of(rule)}")
    return CLEAN
