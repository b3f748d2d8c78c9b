# Reads `objdump -d --no-show-raw-insn`. From each inline switch that can be reached,
# follows every path, and reports a zmm16-31 or mask register that is read before it
# is written. Exits 1 if there is one, and 2 if the code has nothing to judge.

function mentions(text, register) {
    return text ~ ("%" register "([^0-9]|$)")
}

function only_writes(i, register,    sources) {
    if (opcode[i] ~ /^(v?p?xor|kxor|kxnor)/ && operands[i] ~ ("^(%" register ",?)+$"))
        return 1
    if (opcode[i] ~ /^(vf|vpternlog|vperm[it]2|kortest|ktest)/)
        return 0
    sources = operands[i]
    return sub("%" register "$", "", sources) && !mentions(sources, register)
}

function is_switch(i) {
    return opcode[i] ~ /^jmp/ && operands[i] ~ /^\*.*\(%rdi\)$/
}

# Fills `seen` with what can follow `start`. With a register, only while it stays unwritten.
function explore(start, register, seen,    todo, top, i) {
    todo[top = 1] = start
    while (top) {
        i = todo[top--]
        if (i > count || i in seen)
            continue
        seen[i] = 1
        if (register != "" && mentions(operands[i], register)) {
            if (!only_writes(i, register)) {
                print owner[i] ": relies on " register " in: " opcode[i] " " operands[i]
                relied++
            }
            continue
        }
        if (opcode[i] ~ /^(ret|ud2)/ || (register != "" && opcode[i] ~ /^call/))
            continue
        if (opcode[i] ~ /^j/ && operands[i] in line_at)
            todo[++top] = line_at[operands[i]]
        if (opcode[i] !~ /^jmp/ || is_switch(i))
            todo[++top] = i + 1
    }
}

/^[0-9a-f]+ <.*>:$/ {
    function_name = substr($2, 2, length($2) - 3)
    if (function_name ~ /^hold_[a-z_]*$/)
        entries[count + 1] = function_name
}

/^ *[0-9a-f]+:/ {
    line_at[substr($1, 1, length($1) - 1)] = ++count
    owner[count] = function_name
    opcode[count] = $2
    operands[count] = $3
    wide += $3 ~ /%zmm/
}

END {
    for (entry in entries) {
        functions++
        explore(entry + 0, "", reachable)
    }
    for (line = 1; line <= count; line++) {
        if (!(line in reachable) || !is_switch(line))
            continue
        jumps++
        for (number = 0; number < 24; number++) {
            split("", visited)
            explore(line + 1, number < 8 ? "k" number : "[xyz]mm" (number + 8), visited)
        }
    }
    printf "%d functions, %d inline switches, %d registers relied on\n", functions, jumps, relied
    exit !functions || !wide ? 2 : relied > 0
}
