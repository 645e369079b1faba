# shellcheck shell=bash
# What the recipes share. Each is `NAME [-D k=v]... [--submit] INPUT [OUTPUT]`, and uses
# $STREAMRUN, or else the streamrun on PATH, or else builds the checkout's.

checkout=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")

# Builds the programs and prints the driver's path, which depends on the target. Arguments go to Cargo.
# shellcheck disable=SC2120
build() {
    (cd "$checkout" && cargo build --release --locked "$@" --message-format=json-render-diagnostics) |
        sed -n 's/.*"executable":"\([^"]*\/streamrun\)".*/\1/p'
}

usage() {
    echo "usage: ${0##*/} [-D k=v]... ${extra_usage:-}[--submit] INPUT [OUTPUT]" >&2
    echo "With --submit the job runs on your cluster. Both paths are then the cluster's, and needed." >&2
    exit 2
}

# Sets `settings`, `input` and `output`, and puts the recipe's own options in `task_options`.
# `extra_usage` lists those.
read_arguments() {
    settings=() subcommand=() task_options=
    local paths=()
    while (($#)); do
        case $1 in
            -D) [[ ${2:-} == ?*=* ]] || usage; settings+=(-D "$2"); shift ;;
            -D?*=*) settings+=("$1") ;;
            --submit) subcommand=(submit) ;;
            --java-split) [[ ${extra_usage:-} == *"$1"* ]] || usage; task_options+=" $1" ;;
            --keyword) [[ ${extra_usage:-} == *"$1"* && -n ${2:-} ]] || usage; add_quoted "$1=$2"; shift ;;
            -* | '') usage ;;
            *) paths+=("$1") ;;
        esac
        shift
    done
    ((${#paths[@]} == 2 || (${#paths[@]} == 1 && ${#subcommand[@]} == 0))) || usage
    input=${paths[0]} output=${paths[1]:-}
    # A name that exists is meant literally, though -input reads it as a list of globs.
    [[ ! -e $input || -n ${subcommand[*]} ]] || input=$(sed 's/[][{}*?\\]/\\&/g; s/,/{\\,}/g' <<< "$input")
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
}

# A task's command has quotes but no escapes.
add_quoted() {
    case $1 in
        *\'*\"* | *\"*\'*) echo "${0##*/}: $1 cannot hold both kinds of quote" >&2; exit 2 ;;
        *\'*) task_options+=" \"$1\"" ;;
        *) task_options+=" '$1'" ;;
    esac
}

# Runs the job, keeping what --print-counters prints in `tables`. With no OUTPUT, the parts go
# to a folder that is removed.
job() {
    local driver=${STREAMRUN:-$(command -v streamrun || build)}
    tables=$("$driver" "${subcommand[@]}" "${settings[@]}" -input "$input" -output "${output:-$scratch/out}" "$@")
}

table() {
    heading="[$1]" awk '/^\[/ { shown = $0 == ENVIRON["heading"] } shown' <<< "$tables"
}

# A counter of a group, or with no name the group's sum, in plain digits.
counter() {
    table "$1" | name=${2:-} awk '
        NR > 1 { value = $NF; gsub(/,/, "", value); sub(/ +[^ ]+$/, "") }
        NR > 1 && (ENVIRON["name"] == "" || $0 == "  " ENVIRON["name"]) { sum += value }
        END { printf "%.0f\n", sum }'
}
