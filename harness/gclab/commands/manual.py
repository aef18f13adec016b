"""Print the manual page, which `gclab manual | man -l -` shows."""

import argparse

from gclab import cli, paths

_CLOSING_SECTIONS = r""".SH EXIT STATUS
0 for success, 1 for a failed run or check, 2 for bad input.
.SH ENVIRONMENT
.TP
.BR CC ", " CFLAGS
The compiler and its flags, for whatever has not been built yet.
.TP
.B GCLAB_PYTHON
The Python interpreter; by default /usr/bin/python3.
.TP
.B XDG_CACHE_HOME
An installed gclab builds programs under gclab/ in this folder; by default ~/.cache.
.SH SEE ALSO
The pages under share/gclab/docs in the installation."""


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    top, parsers = cli.make_parsers(cli.command_names())
    print(f'.TH GCLAB 1 "" "gclab {paths.version()}" "User Commands"\n.nh\n.ad l')
    print(".SH NAME\ngclab \\- a testbed for garbage collectors")
    print(".SH SYNOPSIS\n.B gclab\n.I COMMAND\n.RI [ ARGUMENT ]...\n.br\n.B gclab \\-\\-version")
    print(f".SH DESCRIPTION\n{_paragraphs(top.description)}\n.SH COMMANDS")
    for parser in parsers.values():
        _print_command(parser)
    print(_CLOSING_SECTIONS)
    return 0


def _print_command(parser: argparse.ArgumentParser) -> None:
    formatter = parser._get_formatter()
    print(f".SS {_roff(parser.prog)}")
    print(_roff(parser.format_usage().removeprefix("usage: ")))
    print(f".PP\n{_paragraphs(parser.description)}")
    for action in parser._actions:
        if action.dest != "help" and action.help != argparse.SUPPRESS:
            print(f".TP\n\\fB{_roff(formatter._format_action_invocation(action))}\\fR")
            print(_roff(formatter._expand_help(action) if action.help else ""))


def _paragraphs(text: str | None) -> str:
    return "\n.PP\n".join(map(_roff, (text or "").split("\n\n")))


def _roff(text: str) -> str:
    """One line of plain text. The leading \\& keeps a full stop from starting a request."""
    escaped = " ".join(text.split()).replace("\\", r"\e").replace("-", r"\-").replace("`", r"\(ga")
    return r"\&" + "".join(each if each.isascii() else rf"\[u{ord(each):04X}]" for each in escaped)
