"""Print a completion script for bash, which `source <(gclab completion)` loads."""

import argparse
import re
import shlex
from collections.abc import Iterable

from gclab import cli, collectors, paths, workloads
from gclab.running import experiment

_SCRIPT = """# From `gclab completion`. Where this finds no words, bash offers files.
_gclab() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}
    local words='' flags='' i position=0
    local -a positionals=()
    local -A values=()
    case ${COMP_WORDS[1]} in
%(cases)s
    esac
    for ((i = 2; i < COMP_CWORD; i++)); do
        # Bash splits NAME=VALUE into three words.
        if [[ ${COMP_WORDS[i]} == = || ${values[${COMP_WORDS[i]:-none}]+taken} ]]; then
            [[ ${COMP_WORDS[i+1]} == = ]] || ((++i))
        elif [[ ${COMP_WORDS[i]} != -* ]]; then
            ((++position))
        fi
    done
    if ((COMP_CWORD == 1)); then
        words=%(commands)s
    elif [[ ${values[${previous:-none}]+taken} ]]; then
        words=${values[$previous]}
    elif [[ $word == -* ]]; then
        words=$flags
    else
        words=${positionals[position]}
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _gclab gclab ./gclab"""


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    _, parsers = cli.make_parsers(cli.command_names())
    every = collectors.builtin()
    names = {"COLLECTOR": [each.name for each in every],
             "WORKLOAD": workloads.Catalogue(every[0]).names(),
             "EXPERIMENT": list(experiment.shipped()),
             "SCENARIO": sorted(each.stem for each in paths.scenarios())}
    cases = [f"    {name})\n{_case(parser, names)}\n        ;;" for name, parser in parsers.items()]
    print(_SCRIPT % {"cases": "\n".join(cases),
                     "commands": _words([*parsers, "--help", "--version"])})
    return 0


def _case(parser: argparse.ArgumentParser, names: dict[str, list[str]]) -> str:
    flags: list[str] = []
    values, positionals = [], []
    for action in parser._actions:
        kind = str(action.metavar or action.dest).upper()
        words = _words([*(action.choices or []), *names.get(kind, [])])
        flags += action.option_strings
        if not action.option_strings:
            positionals.append(words)
        elif action.nargs != 0:
            values += [f"[{flag}]={words}" for flag in action.option_strings]
    return (f"        flags={_words(flags)}\n        values=({' '.join(values)})\n"
            f"        positionals=({' '.join(positionals)})")


def _words(words: Iterable[object]) -> str:
    """compgen expands its word list once more, so only plain words may go into it."""
    plain = [word for word in map(str, words) if re.fullmatch(r"[\w.+-]+", word)]
    return shlex.quote(" ".join(plain))
