#!/bin/sh
# Grades level 1 for a class of 30 and a class of 300, checks every mark, and compares the times.
# Files repeat as they do in a class: in each lesson a tenth of the learners have a file of their own,
# and the rest have the solution, the starter, one common mistake or nothing. One in ten hands in a
# tar. Needs GNU time.
#
#   tests/grade-benchmark.sh WORKBOOK [OPTION FOR GRADE…]
set -eu

workbook=$(realpath "$(command -v "${1:?name the workbook binary}")")
shift
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

"$workbook" init starters >/dev/null
lessons=$("$workbook" list --json | awk -F'"' '$2 == "id" { id = $4 } $2 == "level" && $4 == "level1" { print id }')
for lesson in $lessons; do
    "$workbook" show-solution "$lesson" --raw >"$lesson.rs"
done
mkdir class
for number in $(seq 300); do
    learner=$(printf learner%03d "$number")
    mkdir -p "class/$learner/exercises/level1"
    passed=0 total=0 marks=
    for lesson in $lessons; do
        file=class/$learner/exercises/level1/$lesson.rs
        total=$((total + 1))
        case $(((number + 3 * total) % 10)) in
        0) mark=1 && { cat "$lesson.rs" && echo "const _: &str = \"$learner\";"; } >"$file" ;;
        1 | 2) mark=0 && cp "starters/exercises/level1/$lesson.rs" "$file" ;;
        3) mark=0 && echo 'fn main() { tea }' >"$file" ;;
        4) mark= ;;
        *) mark=1 && cp "$lesson.rs" "$file" ;;
        esac
        passed=$((passed + ${mark:-0})) marks=$marks,$mark
    done
    if [ $((number % 10)) = 7 ]; then
        tar -czf "class/$learner/work.tar.gz" --remove-files -C "class/$learner" exercises
    fi
    echo "\"$learner\",$passed,$total$marks" >>expected.csv
done

# Prints the clock's seconds, the CPU's seconds and the largest process's KiB for the first $1 learners.
grade() {
    size=$1
    shift
    # shellcheck disable=SC2046
    /usr/bin/time -o time.txt -f '%e %U %S %M' "$workbook" grade $(seq -f class/learner%03g "$size") \
        --only level1 --csv marks.csv "$@" >/dev/null || [ $? = 1 ]
    head -n "$size" expected.csv >wanted.csv
    tail -n +2 marks.csv | diff wanted.csv - >&2
    tail -n 1 time.txt | awk '{ print $1, $2 + $3, $4 }'
}

grade 1 "$@" >/dev/null # Compiles the dependencies.
small=$(grade 30 "$@")
large=$(grade 300 "$@")
echo "$small $large" | awk '{
    print "Every mark is right.  30 learners  300 learners  ratio"
    printf "clock                 %9.1f s  %10.1f s  %5.1f (at most 12)\n", $1, $4, $4 / $1
    printf "CPU                   %9.1f s  %10.1f s  %5.1f (at most 12)\n", $2, $5, $5 / $2
    printf "largest process       %7.0f MiB  %8.0f MiB  %5.1f (at most 2)\n", $3 / 1024, $6 / 1024, $6 / $3
    exit $4 / $1 > 12 || $5 / $2 > 12 || $6 / $3 > 2
}'
