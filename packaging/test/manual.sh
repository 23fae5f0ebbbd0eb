#!/usr/bin/env bash
# The packaged man pages render, and each shell finds the completions where the package puts them.
# shellcheck source=packaging/test/common.sh
. packaging/test/common.sh

unpack
mount -t overlay overlay -o "lowerdir=$ROOT/usr:/usr" /usr
export HOME=$SCRATCH LC_ALL=C.UTF-8

# Prints the name of the page of this command, and of each below it.
pages() {
  local name
  (IFS=- && echo "$*")
  for name in $("$@" --help | awk '/^Commands:/ { on = 1; next } !NF { on = 0 } on && /^  [a-z]/ && $1 != "help" { print $1 }'); do
    pages "$@" "$name"
  done
}
all=$(pages mctiny)
says '^mctiny-peer-add$' echo "$all"
for page in $all; do
  man --warnings "$page" >"$SCRATCH/page" 2>"$SCRATCH/warnings"
  [[ ! -s $SCRATCH/warnings ]] || fail "man $page: $(<"$SCRATCH/warnings")"
  says SYNOPSIS cat "$SCRATCH/page"
done

says '^--rotate$' bash -e <<'END'
. /usr/share/bash-completion/completions/mctiny
complete -p mctiny
COMP_WORDS=(mctiny server --rot) COMP_CWORD=2
_mctiny mctiny --rot server
printf '%s\n' "${COMPREPLY[@]}"
END
# zsh completes only at a terminal, so this registers and parses the function without calling it.
says '--rotate' zsh -f <<'END'
autoload -U compinit && compinit -u -D && autoload +X $_comps[mctiny] && functions _mctiny
END
says '^--rotate' fish -c 'complete --do-complete "mctiny server --rot"'
