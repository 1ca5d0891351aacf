package users

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"highwater/internal/auth"
	"highwater/internal/metadata"
)

// InitialKey is the setting that lists a new cluster's users.
const InitialKey = "highwater.sasl.initial.users"

const blanks = " \t\r\n"

var fieldNames = []string{"name", "password", "iterations", "salt", "saltedpassword"}

// Initial holds the credentials of a new cluster, by user.
type Initial map[string]metadata.Credentials

// ParseInitial reads entries as kafka-storage's --add-scram takes them, with
// commas between. A value is bare, or in double quotes with Go's escapes. An
// error names an entry by its number, since any part of it may be a password.
func ParseInitial(text string) (Initial, error) {
	initial := make(Initial)
	s := scanner{strings.Trim(text, blanks)}
	for number := 1; s.rest != ""; number++ {
		mechanism, fields, err := s.entry()
		if err == nil {
			err = initial.add(mechanism, fields)
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", number, err)
		}
	}
	return initial, nil
}

// String writes nothing secret, should an Initial ever be printed.
func (i Initial) String() string { return fmt.Sprint(len(i), " users") }

func (i Initial) add(m Mechanism, fields map[string]string) error {
	name := fields["name"]
	if err := Check(name, m); err != nil {
		return err
	}
	if _, repeated := i[name][m.String()]; repeated {
		return errors.New("an earlier entry has the same name and mechanism")
	}
	credential, err := credentialOf(m, fields)
	if err != nil {
		return err
	}
	if i[name] == nil {
		i[name] = make(metadata.Credentials)
	}
	i[name][m.String()] = credential
	return nil
}

func credentialOf(m Mechanism, fields map[string]string) (auth.Credential, error) {
	iterations, err := strconv.ParseInt(cmp.Or(fields["iterations"], strconv.Itoa(MinIterations)), 10, 32)
	if err != nil {
		return auth.Credential{}, errors.New("iterations is not a number")
	}
	salt, saltErr := base64.StdEncoding.DecodeString(fields["salt"])
	salted, saltedErr := base64.StdEncoding.DecodeString(fields["saltedpassword"])
	switch password := fields["password"]; {
	case saltErr != nil || saltedErr != nil:
		return auth.Credential{}, errors.New("salt and saltedpassword must be in base64")
	case password != "":
		if len(salt) == 0 {
			salt = NewSalt()
		}
		return FromPassword(m.String(), password, salt, int32(iterations))
	case len(salt) == 0 || len(salted) == 0:
		return auth.Credential{}, errors.New("it needs a password, or a salt and a saltedpassword")
	case len(salted) != m.newHash().Size():
		return auth.Credential{}, fmt.Errorf("a saltedpassword of %v has %d bytes", m, m.newHash().Size())
	}
	return Secret{m, salt, int32(iterations), salted}.Credential()
}

type scanner struct{ rest string }

// take consumes token if it comes next, with the blanks around it.
func (s *scanner) take(token string) bool {
	rest, found := strings.CutPrefix(strings.TrimLeft(s.rest, blanks), token)
	if found {
		s.rest = strings.TrimLeft(rest, blanks)
	}
	return found
}

// key consumes a word and its equals sign.
func (s *scanner) key() (string, bool) {
	key, rest, found := strings.Cut(s.rest, "=")
	s.rest = rest
	return strings.Trim(key, blanks), found
}

func (s *scanner) entry() (Mechanism, map[string]string, error) {
	key, _ := s.key()
	mechanism, known := MechanismNamed(key)
	if !known || !s.take("[") {
		return 0, nil, fmt.Errorf("it must start with %v=[ or %v=[", SHA256, SHA512)
	}
	fields := make(map[string]string)
	for more := true; more; more = s.take(",") {
		key, found := s.key()
		if _, repeated := fields[key]; !found || repeated || !slices.Contains(fieldNames, key) {
			return 0, nil, fmt.Errorf("its fields are %s, each once as KEY=VALUE; quote a value that has a comma", strings.Join(fieldNames, ", "))
		}
		var err error
		if fields[key], err = s.value(); err != nil {
			return 0, nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	if !s.take("]") || s.rest != "" && !s.take(",") {
		return 0, nil, errors.New("it must end with ], and a comma if another follows")
	}
	return mechanism, fields, nil
}

// value reads up to a comma, or to the bracket that ends the entry. As in Kafka,
// a bare value may hold other brackets.
func (s *scanner) value() (string, error) {
	if strings.HasPrefix(s.rest, `"`) {
		quoted, err := strconv.QuotedPrefix(s.rest)
		if err != nil {
			return "", errors.New("a quote is not closed, or a backslash is not doubled")
		}
		s.rest = s.rest[len(quoted):]
		return strconv.Unquote(quoted)
	}
	value, next, _ := strings.Cut(s.rest, ",")
	next = strings.TrimLeft(next, blanks)
	if last, closed := strings.CutSuffix(strings.TrimRight(value, blanks), "]"); closed && !startsField(next) {
		value = last
	}
	if strings.Contains(value, "=[") && strings.Contains(value, "SCRAM-") {
		return "", errors.New("it runs into the next entry, for lack of a comma")
	}
	s.rest = s.rest[len(value):]
	return value, nil
}

func startsField(text string) bool {
	return slices.ContainsFunc(fieldNames, func(name string) bool { return strings.HasPrefix(text, name+"=") })
}
