# Completion of clearfiber(1). It uses the bash-completion package for a recorded command's own
# arguments, and works without it.
# shellcheck shell=bash

# Prints a command's options. Those that take a value end in =.
_clearfiber_options() {
    local views='-o= --output= --format= --limit= --event= --weight= --pid= --thread= --label=
        --time= --focus= --ignore= --by= --threads --hide= --collapse= --no-kernel --no-inline
        --full-names --notes --root= --sysroot= --debug-dir= --kallsyms= --debuginfod'
    local recording='-p= --pid= --duration= --frequency= --call-graph= --stack-size= --fix-stacks'
    case $1 in
    check) echo "$recording --tolerance= --strict --root= --min-samples= --min-complete= --max-lost= --json --keep=
        --sysroot= --debug-dir=" ;;
    record) echo "$recording -o= --output= --event= -a --all-cpus --off-cpu --waits" ;;
    report) echo "$views --tree --calls= --node-threshold= --edge-threshold= --title=
        --source= --no-source --source-map=" ;;
    diff) echo "$views --fail-above=" ;;
    dump) echo "--json --by-worker --full-names --sysroot= --debug-dir=" ;;
    trace) echo "--duration= --slow= -o= --output= --format= --limit= --full-names --sysroot=
        --debug-dir=" ;;
    esac
}

# _clearfiber_offer WORD COMPGEN_OPTION...
_clearfiber_offer() {
    [[ $2 == -[fd] ]] && compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "${@:2}" -- "$1")
}

_clearfiber_offer_pids() {
    _clearfiber_offer "$1" -W "$(compgen -G '/proc/[0-9]*' | cut -d / -f 3)"
}

# _clearfiber_offer_values WORD COMMAND OPTION
_clearfiber_offer_values() {
    case $2,$3 in
    check,--call-graph) _clearfiber_offer "$1" -W 'fp dwarf both' ;;
    record,--call-graph) _clearfiber_offer "$1" -W 'fp dwarf' ;;
    report,--format) _clearfiber_offer "$1" -W 'text json folded svg html callgrind dot pprof' ;;
    diff,--format) _clearfiber_offer "$1" -W 'text json svg html' ;;
    trace,--format) _clearfiber_offer "$1" -W 'text json' ;;
    *,--weight) _clearfiber_offer "$1" -W 'period samples' ;;
    *,--by) _clearfiber_offer "$1" -W 'function line file object thread label' ;;
    *,-o | *,--output | *,--kallsyms) _clearfiber_offer "$1" -f ;;
    *,--keep | *,--sysroot | *,--debug-dir) _clearfiber_offer "$1" -d ;;
    check,-p | check,--pid | record,-p | record,--pid) _clearfiber_offer_pids "$1" ;;
    esac
}

_clearfiber() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
    local command=${COMP_WORDS[1]} options i
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _clearfiber_offer "$word" -W 'check record report diff dump trace -h --help --version'
        return
    fi

    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        if [[ $command != check && $command != record ]]; then
            _clearfiber_offer "$word" -f
        elif declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        else
            ((COMP_CWORD == i + 1)) && _clearfiber_offer "$word" -c
            _clearfiber_offer "$word" -f
        fi
        return
    done

    # bash makes three words of --option=value.
    if [[ $word == = ]]; then
        word=
    elif [[ $before == = ]]; then
        before=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    options=" $(_clearfiber_options "$command") -h --help"
    if [[ $options == *" $before="* ]]; then
        _clearfiber_offer_values "$word" "$command" "$before"
    elif [[ $word == -* || $command == record ]]; then
        _clearfiber_offer "$word" -W "${options//=/}"
    else
        [[ $command =~ ^(dump|trace)$ && $word == [0-9]* ]] && _clearfiber_offer_pids "$word"
        _clearfiber_offer "$word" -f
    fi
}

complete -F _clearfiber clearfiber
