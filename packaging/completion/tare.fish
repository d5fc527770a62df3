# Completion for tare.

function __tare_within
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]; and not contains -- -- $words
end

function __tare_names
    set -l program (commandline -opc)[1]
    command $program list --names $argv 2>/dev/null
end

# Takes a kind, or several choices.
function __tare_values
    set -l word (commandline -ct | string replace -r -- '^--[^=]*=' '')
    set -l lead (string replace -r -- '[^,{]*$' '' "$word")
    set -l names
    switch $argv[1]
        case events
            set names (__tare_names)
            set -l event (string replace -r -- '^.*[,{]' '' "$word" | string replace -rf ':\w*$' '')
            contains -- "$event" $names; and set -a names $event:{u,k,uk}
        case groups
            set names (__tare_names --kind group --all)
        case cpus
            set names (__tare_names --cpus)
        case pids
            set names (__fish_complete_pids)
        case files
            __fish_complete_path "$word"
        case command
            __fish_complete_command
        case none
        case '*'
            set names $argv
    end
    string join -- \n "$lead"$names
end

function __tare_other_program
    set -l words (commandline -opc)
    set -l start (contains -i -- -- $words); or return
    set -e words[1..$start]
    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct) '' | string sub -e -1)
end

complete -c tare -f -a '(__tare_other_program)'
# @TABLE@
