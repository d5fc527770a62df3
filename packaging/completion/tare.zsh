#compdef tare

_tare_look_up() {
  reply=()
  case $1 in
    # @TABLE@
  esac
}

# _arguments puts options for compadd before a kind, or before several choices.
_tare_values() {
  local -a names options expl
  zparseopts -D -a options J: V: X: x: M: F: o: 1 2 n
  [[ $1 == files ]] || compset -P '*[,{]'
  case $1 in
    events) names=(${(f)"$($program list --names 2>/dev/null)"}) ;;
    groups) names=(${(f)"$($program list --names --kind group --all 2>/dev/null)"}) ;;
    cpus) names=(${(f)"$($program list --names --cpus 2>/dev/null)"}) ;;
    pids) _pids; return ;;
    files) _files; return ;;
    none) return 1 ;;
    *) names=("$@") ;;
  esac
  if [[ $1 == events && $PREFIX == *:* ]] && ((${names[(Ie)${PREFIX%:*}]})); then
    names+=(${PREFIX%:*}:{u,k,uk})
  fi
  compadd "${options[@]}" -M 'm:{a-zA-Z}={A-Za-z}' -a names
}

_tare() {
  local program=${${(Q)words[1]}/#\~/$HOME}
  local -a reply
  if ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then
    _tare_look_up commands
    _describe command reply
    return
  fi
  shift words
  ((CURRENT--))
  _tare_look_up "$words[1]"
  ((${#reply})) && _arguments -S "${reply[@]}"
}

_tare "$@"
