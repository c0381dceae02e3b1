"""The README and docs/, as Markdown, and the command line that they describe."""

import re
import shlex
from functools import cache
from pathlib import Path

import click
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from score_audio.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


@cache
def _tree(page):
    return SyntaxTreeNode(MarkdownIt().enable("table").parse(page.read_text("utf-8")))


def nodes(page, *kinds):
    return [node for node in _tree(page).walk() if node.type in kinds]


def anchors(page):
    """As GitHub makes them."""
    titles = (heading.children[0].content.lower() for heading in nodes(page, "heading"))
    return {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}


def commands(block):
    """Each one's words. Options in square brackets are left out."""
    lines = re.split(r"\n|&&", re.sub(r"\\\n|\[--.*?\]", "", block))
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def subcommand(words):
    """The command of ours that the first words name, and the other words."""
    command, context = main, click.Context(main)
    while words and isinstance(command, click.Group) and (inner := command.get_command(context, words[0])):
        command, words = inner, words[1:]
    return command, words


def options(command):
    """Its own, and those of the commands below it."""
    context = click.Context(command, help_option_names=["--help"])
    found = {name for parameter in command.get_params(context) for name in parameter.opts}
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        found |= options(command.get_command(context, name))
    return found
