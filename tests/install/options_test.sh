#!/usr/bin/env bash
# --help, the man pages and the completion name the same commands and options, and the command
# takes each, and the manual mentions it. The man pages also have the version, and name every
# public header, every library, and every CLEARFIBER_ variable that the code reads.
# usage: options_test.sh CLEARFIBER SOURCE_DIRECTORY
set -u
export LC_ALL=C
clearfiber=$1 top=$2 status=0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
# shellcheck source=profiler/cli/completion.bash
source "$top/profiler/cli/completion.bash"

fail() {
    echo "FAILED: $*"
    status=1
}

# same WHAT EXPECTED ACTUAL
same() {
    [[ -n $2 ]] || fail "$1: there is nothing to compare with"
    diff <(sort -u <<<"$2") <(sort -u <<<"$3") || fail "$1: < is missing, and > is extra"
}

# What Tab offers after these words.
completions() {
    COMP_WORDS=(clearfiber "$@") COMP_CWORD=$#
    _clearfiber
    printf '%s\n' "${COMPREPLY[@]}"
}

# The first column of the lines that list options. No help lists itself.
options_in_help() {
    sed -nE '/^  -/{s/^  //; s/  .*//; p}' <<<"$1" | tr ' ' '\n' | grep -oE '^-[a-z-]+'
    printf '%s\n' -h --help
}

options_in_page() {
    grep '^\.It Fl' "$top/docs/man/$1.1" | grep -oE 'Fl [a-z-]+' | sed 's/^Fl /-/'
}

help=$("$clearfiber" --help)
commands=$(sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p' <<<"$help")
options=$(grep -oE -- '--[a-z]+' <<<"${help%%Commands:*}" && echo -h)
same "commands in clearfiber(1)" "$commands" "$(sed -n 's/^\.It Cm //p' "$top/docs/man/clearfiber.1")"
same "options in clearfiber(1)" "$options" "$(options_in_page clearfiber)"
same "the first word's completion" "$commands"$'\n'"$options" "$(completions '')"

for command in $commands; do
    help=$("$clearfiber" "$command" --help)
    options=$(options_in_help "$help")
    [[ $help == *$'\nExamples:\n  clearfiber '"$command"* ]] || fail "$command --help has no example"
    same "options in clearfiber-$command(1)" "$options" "$(options_in_page "clearfiber-$command")"
    same "completion of $command" "$options" "$(completions "$command" -)"

    for option in $options; do
        [[ $option != --* ]] || grep -qE -- "$option([^a-z-]|\$)" "$top"/docs/*.md ||
            fail "no page of the manual mentions $command $option"
        # Alone, these would record until Ctrl-C. That output is refused before anything starts.
        [[ $option == -a || $option == --all-cpus ]] && guard=(--output=-) || guard=()
        answer=$("$clearfiber" "$command" "$option" "${guard[@]}" 2>&1 </dev/null)
        [[ $answer != *"unknown option"* ]] || fail "$command refuses $option"
        [[ $answer =~ "needs a value"|"value must follow"|"takes a directory" ]] && mark='=' || mark=
        [[ " $(_clearfiber_options "$command" | xargs) -h --help " == *" $option$mark "* ]] ||
            fail "the completion is wrong about whether $command $option takes a value"
        choices=$(sed -n "s/^\.It Fl ${option#-} Cm //p" "$top/docs/man/clearfiber-$command.1")
        if [[ -n $choices ]]; then
            choices=${choices// | /$'\n'}
            same "values of $command $option" "$choices" "$(completions "$command" "$option" '')"
            same "values of $command $option=" "$choices" "$(completions "$command" "$option" '=')"
        fi
    done
done

version=$("$clearfiber" --version)
same "the man pages' version" "${version%.*}" "$(sed -n 's/^\.Os //p' "$top"/docs/man/*.[1-9])"
# The inline halves of other headers, and those in cxx/, are not for a program to include.
same "headers in clearfiber(7)" \
    "$(find "$top"/{runtime,profiler/sampler}/include -maxdepth 2 -type f ! -name '*_inline.h' \
        -printf '%P\n')" \
    "$(grep -oE '\bIn clearfiber[a-z/]*\.h(pp)?' "$top/docs/man/clearfiber.7" | cut -c 4-)"
same "libraries in clearfiber(7)" \
    "$(find "$top"/{runtime,profiler} -name 'clearfiber-*.pc.in' -printf '%f\n' | cut -d . -f 1)" \
    "$(sed -nE 's/^\.It Sy ([a-z-]+).*/\1/p' "$top/docs/man/clearfiber.7")"
same "variables in clearfiber(7)" \
    "$(grep -rhoE --include='*.[ch]' '"CLEARFIBER_[A-Z_]+"' "$top/runtime" "$top/profiler" | tr -d '"')" \
    "$(sed -n 's/^\.It Ev //p' "$top/docs/man/clearfiber.7")"
exit "$status"
