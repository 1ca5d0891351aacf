package jaas

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	spaces      = " \t\r\n\f\v"
	punctuation = "{};="
	quotes      = `"'`
)

// scanner reads words and punctuation. After its first error it reads nothing.
type scanner struct {
	text string
	at   int
	err  error
}

func newScanner(text string) *scanner {
	return &scanner{text: strings.TrimPrefix(text, "\ufeff")}
}

// fail gives the position only: any part of the text may be a password.
func (s *scanner) fail(problem string) {
	if s.err == nil {
		before := s.text[:s.at]
		column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
		s.err = fmt.Errorf("line %d, column %d: %s", 1+strings.Count(before, "\n"), column, problem)
	}
}

// more skips spaces and comments, and reports whether anything follows them.
func (s *scanner) more() bool {
	for s.err == nil && s.at < len(s.text) {
		switch rest := s.text[s.at:]; {
		case strings.IndexByte(spaces, rest[0]) >= 0:
			s.at++
		case rest[0] == '\\' && lengthBefore(rest[1:], spaces) == 0:
			s.at++ // Variables are written with these, as other images copy them into a properties file.
		case strings.HasPrefix(rest, "//"):
			s.at += lengthBefore(rest, "\r\n")
		case strings.HasPrefix(rest, "/*"):
			if end := strings.Index(rest[2:], "*/"); end >= 0 {
				s.at += len("/**/") + end
			} else {
				s.fail("a comment is not closed")
			}
		default:
			return true
		}
	}
	return false
}

func lengthBefore(text, stops string) int {
	if end := strings.IndexAny(text, stops); end >= 0 {
		return end
	}
	return len(text)
}

// take reads mark if it comes next.
func (s *scanner) take(mark byte) bool {
	found := s.more() && s.text[s.at] == mark
	if found {
		s.at++
	}
	return found
}

func (s *scanner) expect(mark byte) {
	if !s.take(mark) {
		s.fail(fmt.Sprintf("expected %q", mark))
	}
}

// word reads bare or quoted text. what says what is missing if there is none.
func (s *scanner) word(what string) string {
	if s.more() && strings.IndexByte(quotes, s.text[s.at]) >= 0 {
		return s.quoted()
	}
	rest := s.text[s.at:]
	length := lengthBefore(rest, spaces+punctuation+quotes+`/\`)
	if length == 0 {
		s.fail("expected " + what)
	}
	s.at += length
	return rest[:length]
}

func (s *scanner) quoted() string {
	var value []byte
	quote, rest := s.text[s.at], s.text[s.at+1:]
	for rest != "" && rest[0] != '\n' && rest[0] != '\r' {
		switch {
		case rest[0] == quote:
			s.at = len(s.text) - len(rest) + 1
			return string(value)
		case rest[0] == '\\' && len(rest) > 1:
			value, rest = appendEscaped(value, rest[1:])
		default:
			value, rest = append(value, rest[0]), rest[1:]
		}
	}
	s.fail("a quotation is not closed on its line")
	return ""
}

// appendEscaped reads what follows a backslash as Java's StreamTokenizer does:
// an octal code below 256, the letter of a control character, or else itself.
func appendEscaped(value []byte, text string) (longer []byte, rest string) {
	code, digits := rune(0), 0
	for digits < min(3, len(text)) && '0' <= text[digits] && text[digits] <= '7' && code < 040 {
		code, digits = code*8+rune(text[digits]-'0'), digits+1
	}
	if digits > 0 {
		return utf8.AppendRune(value, code), text[digits:]
	}
	if i := strings.IndexByte("abfnrtv", text[0]); i >= 0 {
		return append(value, "\a\b\f\n\r\t\v"[i]), text[1:]
	}
	return append(value, text[0]), text[1:]
}
