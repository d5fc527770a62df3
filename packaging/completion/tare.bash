# shellcheck shell=bash
# Completion for tare. The functions share _tare's local variables.

# Sets `answer`. It is empty for an option that takes no value.
_tare_look_up() {
  answer=''
  case $1 in
    # @TABLE@
  esac
}

# Bash cuts words at colons and equals signs, which names hold, so this joins the pieces again.
# `places` has each word's first index in COMP_WORDS.
_tare_join_words() {
  local line=${COMP_LINE:0:COMP_POINT} index piece
  for ((index = 0; index <= COMP_CWORD; index++)); do
    if [[ $index == 0 || $line == [[:space:]]* ]]; then words+=('') places+=("$index"); fi
    line=${line#"${line%%[![:space:]]*}"}
    piece=${COMP_WORDS[index]}
    ((index < COMP_CWORD)) || piece=$line
    words[${#words[@]} - 1]+=$piece
    line=${line:${#piece}}
  done
}

# Offers the lines of standard input that go on from `current`, in any case, after `lead`.
_tare_offer() {
  local name whole
  while read -r name; do
    [[ ${name,,} == "${current,,}"* ]] || continue
    whole=$lead$name
    COMPREPLY+=("${whole:kept}")
  done
}

_tare_offer_words() {
  local name
  for name in $1; do
    [[ $name != "$current"* ]] || COMPREPLY+=("$name")
  done
}

_tare_names() { "${words[0]/#\~/$HOME}" list --names "$@" 2>/dev/null; }

_tare_values() {
  local item=${current##*[,\{]}
  [[ $1 == files ]] || lead+=${current%"$item"} current=$item
  case $1 in
    events)
      if [[ $current =~ ^(.*[^:]:)[ukhpPGHD]*$ ]]; then
        _tare_names | grep -qixF -- "${BASH_REMATCH[1]%:}" &&
          _tare_offer < <(printf '%s\n' "${BASH_REMATCH[1]}"{u,k,uk})
      fi
      _tare_offer < <(_tare_names | grep -iF -- "$current")
      ;;
    groups) _tare_offer < <(_tare_names --kind group --all) ;;
    cpus) _tare_offer < <(_tare_names --cpus) ;;
    pids) _tare_offer < <(cd /proc && printf '%s\n' [0-9]*) ;;
    files) compopt -o default 2>/dev/null ;;
    none) ;;
    *) _tare_offer <<<"${1// /$'\n'}" ;;
  esac
}

# The words from index $1 on are another program's.
_tare_other_program() {
  if declare -F _command_offset >/dev/null; then
    _command_offset "${places[$1]}"
  elif (($1 == last)) && [[ $current != */* ]]; then
    mapfile -t COMPREPLY < <(compgen -c -- "$current")
  else
    _tare_values files
  fi
}

_tare() {
  local words=() places=() answer index positional lead=''
  _tare_join_words
  local last=$((${#words[@]} - 1)) command=${words[1]-}
  local current=${words[last]//[\"\']/}
  local kept=$((${#current} - ${#2}))  # bash replaces only $2, the end of the word
  COMPREPLY=()

  if [[ $last == 1 || ($last == 2 && $command == help) ]]; then
    _tare_look_up commands
    _tare_offer_words "$answer help --help --version"
    return 0
  fi
  _tare_look_up "$command/positional"
  positional=${answer:-none}
  for ((index = 2; index < last; index++)); do
    _tare_look_up "$command/${words[index]}"
    if [[ ${words[index]} == -* && $answer ]]; then
      ((++index < last)) || { _tare_values "$answer"; return 0; }
    elif [[ $positional == command && ${words[index]} == -- ]]; then
      _tare_other_program $((index + 1))
      return
    elif [[ $positional == command && ${words[index]} != -* ]]; then
      _tare_other_program "$index"
      return
    fi
  done

  if [[ $current == --*=* ]]; then
    _tare_look_up "$command/${current%%=*}"
    lead=${current%%=*}= current=${current#*=}
    _tare_values "${answer:-none}"
  elif [[ $current == -* || $positional == none ]]; then
    _tare_look_up "$command/options"
    _tare_offer_words "$answer"
  elif [[ $positional == command ]]; then
    _tare_other_program "$last"
  else
    _tare_values "$positional"
  fi
}

complete -F _tare tare
