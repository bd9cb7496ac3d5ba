# Rewrites a header as its users see it, for Doxygen. It relies on clang-format's layout, and keeps every line in its
# place so that messages have the right line numbers.
#
# A header names its topic with `/// @addtogroup TOPIC`, and each commented declaration in it then joins that topic.

# Replaces each name of `detail`, with its template arguments. A function's comment says what it returns.
function without_detail(text,    before, after, depth, c) {
  sub(/ : detail::.* \{$/, " {", text)
  while (match(text, /(typename )?detail::[a-z_0-9]+/)) {
    before = substr(text, 1, RSTART - 1)
    after = substr(text, RSTART + RLENGTH)
    for (depth = 0; after != "" && (depth > 0 || after ~ /^</); after = substr(after, 2)) {
      c = substr(after, 1, 1)
      depth += (c == "<") - (c == ">")
    }
    sub(/^::[a-z_]+/, "", after)
    text = before (after ~ /^ [a-z_]+\(/ ? "auto" : "unspecified") after
  }
  return text
}

function is_outer_comment(text) { return text ~ /^\/\/\// }

{ line = $0 }

/^\/\/\/ @addtogroup / { topic = $3 }
held ~ /^\/\/\/ @addtogroup / { sub(/^\/\/\/ /, "/// @details ", line) }
/^namespace spdag \{/ { has_begun = 1 }
/^namespace detail \{$/ { in_detail = 1 }
/^ *private:/ { is_private = 1 }
/^ *(public:|protected:|\};)/ { is_private = 0 }

in_detail || /^(inline namespace v1 \{|\}  \/\/ namespace v1|namespace [a-z]+ \{\})$/ { line = "" }
/^\}  \/\/ namespace detail$/ { in_detail = 0 }

# A specialisation of one of Boost's templates is not a name of ours. Its template line is the one that is held.
/^class boost::/ { in_boost = 1; held = "" }
in_boost { line = "" }
/^\};$/ { in_boost = 0 }

# Doxygen lists friends even if they are private.
is_private && /^ *friend .*;$/ { line = "" }

# Deleted members, and destructors that only override, need no comment in the header.
/operator=\(.*\) = delete;$/ || /^ *~[a-z_]+\(\) override;$/ { line = "" }
line ~ /^ *[a-z_]+\(const [a-z_]+&\) = delete;$/ { line = "/** Objects of this class cannot be copied. */" line }

/^ *requires detail::[^&|]*$/ { line = "" }
line !~ /^ *\/\// { line = without_detail(line) }

# A line is printed once the next is known, so that the topic can go at the end of a comment.
has_begun && topic != "" && is_outer_comment(held) && !is_outer_comment(line) { held = held " @ingroup " topic }
NR > 1 { print held }
{ held = line }
END { print held }
