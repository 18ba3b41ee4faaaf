# bash completion for gputopo. It asks the command itself, so it is never out of date.

_gputopo()
{
    local gputopo=$1 current=$2 previous=$3 word command='' words
    local commands
    commands=$("$gputopo" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z0-9]*\) .*/\1/p')
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == -- ]] && return
        [[ -z $command && -n $word ]] && grep -qxF -- "$word" <<<"$commands" && command=$word
    done

    local options value=''
    options=$("$gputopo" $command --help | sed -n 's/^  \(-[a-z0-9-]*\) \{0,1\}\([^ ]*\).*/\1 \2/p')
    while read -r word words; do
        [[ $word == "$previous" ]] && value=$words
    done <<<"$options"

    if [[ $previous == -i ]]; then
        words=$("$gputopo" catalog | sed -n '/^System /,/^$/s/^\([a-z][^ ]*\) .*/\1/p')
        mapfile -t COMPREPLY < <(compgen -f -W "$words" -- "$current")
        compopt -o filenames 2>/dev/null
        return 0
    elif [[ $value == *'|'* ]]; then
        words=${value//|/ }
    elif [[ -n $value ]]; then
        return 0
    elif [[ $current == -* ]]; then
        words=$(cut -d' ' -f1 <<<"$options")
    elif [[ -z $command ]]; then
        words=$commands
    else
        return 0
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _gputopo gputopo
