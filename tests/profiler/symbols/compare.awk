# Compares llvm-symbolizer's chains, on standard input, with those in the file `ours`.
# Depths, files and lines must be equal, and so must names, but for two things:
#  - "@ " marks a demangled name, which may start with a return type that we drop;
#  - where C++ has no linkage name, llvm gives the bare one and we add scopes and parameters.
function same_name(theirs, mine) {
    if (sub(/^@ /, "", theirs))
        return theirs == mine || substr(theirs, length(theirs) - length(mine)) == " " mine
    sub(/<.*/, "", theirs)
    return theirs == mine || (mine ~ /\(/ && index(mine, theirs) > 0)
}

# The outermost name is a symbol's, and either side may choose any that has the same address.
# llvm has none for a function that was folded into another.
function is_alias(theirs, mine,    places, count, i) {
    count = split(starts[mine], places, " ")
    for (i = 1; i <= count; i++)
        if (theirs == "??" || index(starts[theirs], places[i]))
            return 1
    return 0
}

function finish(    line, mine, count, same, i) {
    if (address == "")
        return
    count = (getline line < ours) > 0 ? split(line, mine, "\t") : 0
    same = mine[1] == address && count == depth + 1
    for (i = 1; same && i < depth; i += 2) {
        # llvm takes the file of code without lines from the symbol table, and knows no PLT.
        if (depth == 2 && mine[3] == "??:0" && chain[2] ~ /:0$/)
            continue
        same = mine[i + 2] == chain[i + 1] &&
            (same_name(chain[i], mine[i + 1]) || (i == depth - 1 && is_alias(chain[i], mine[i + 1])))
    }
    total++
    inlined += depth > 2
    if (!same && wrong++ < 5) {
        printf "ours:   %s\ntheirs: %s", line, address
        for (i = 1; i <= depth; i++)
            printf "\t%s", chain[i]
        print ""
    }
}

BEGIN {
    while ((getline < symbols) > 0) {
        sub(/\..*/, "", $3)
        starts[$3] = starts[$3] " " $1
    }
}
/^0x[0-9a-f]+$/ { finish(); address = $0; depth = 0; next }
{ sub(/ \(discriminator [0-9]+\)$/, ""); chain[++depth] = $0 }
END {
    finish()
    printf "%s: %d addresses, %d with inline frames, %d differ\n", ours, total, inlined, wrong
    exit wrong > 0 || inlined == 0 || (getline line < ours) > 0
}
