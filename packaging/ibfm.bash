# shellcheck shell=bash
# Bash completion for ibfm, which knows what may come next.

# Nodes choose their own names, so none is given to compgen -W, which would expand it.
_ibfm() {
	local word
	COMPREPLY=()
	while IFS= read -r word; do
		[[ $word != "${COMP_WORDS[COMP_CWORD]}"* || $word == *[^A-Za-z0-9._:/+-]* ]] || COMPREPLY+=("$word")
	done < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | sort -u)
}

complete -o default -F _ibfm ibfm
