# shellcheck shell=bash
# Bash completion for ibfm. Commands and options come from its --help, and nodes from the daemon.

# Offers the lines of standard input that fit. Nodes choose their own names, so none is given to
# compgen -W, which would expand it.
_ibfm_offer() {
	local word
	while IFS= read -r word; do
		[[ $word != "$1"* || $word == *[^A-Za-z0-9._:/+-]* ]] || COMPREPLY+=("$word")
	done
}

# _ibfm_section TITLE COMMAND...: the first column of that part of the help.
_ibfm_section() {
	"${@:2}" --help 2>/dev/null | sed -n "/^$1:/,/^\$/{/^ /s/^ *\\(-., \\)\\{0,1\\}//p}" | sed 's/  .*//'
}

_ibfm() {
	local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	local program=("$1") words=() i
	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--socket) program+=(--socket "${COMP_WORDS[++i]}") ;;
		-*) ;;
		*) words+=("${COMP_WORDS[i]}") ;;
		esac
	done

	local choices
	if [[ $current == -* ]]; then
		choices=$({ _ibfm_section Options "$1" "${words[@]:0:2}" | grep . ||
			_ibfm_section Options "$1" "${words[@]:0:1}"; } | cut -d ' ' -f 1)
	elif [[ $previous == --format ]]; then
		choices=$(printf '%s\n' ibnetdiscover json csv dot slurm slurm-yaml)
	elif [[ $previous == --by ]]; then
		choices=$(printf '%s\n' load wait errors)
	elif [[ $previous == --socket ]]; then
		return
	elif [[ ${#words[@]} == 0 ]]; then
		choices=$(_ibfm_section Commands "$1" | cut -d ' ' -f 1 | sort -u)
	elif [[ $previous == --host || ${words[0]} =~ ^(node|trace|drain|undrain|disable|enable)$ ]]; then
		choices=$(timeout 2 "${program[@]}" nodes 2>/dev/null | sed '1d; s/  .*//' | sort -u)
	elif [[ ${#words[@]} == 1 ]]; then
		choices=$(_ibfm_section Commands "$1" | sed -n "s/^${words[0]//[^a-z-]/} //p")
	fi
	[[ -z ${choices:-} ]] || _ibfm_offer "$current" <<<"$choices"
}

complete -o default -F _ibfm ibfm
