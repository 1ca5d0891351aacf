package certs

import (
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
)

// keywords are the attributes that RFC 2253 spells by name.
var keywords = map[string]string{
	"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
	"0.9.2342.19200300.100.1.1": "UID", "0.9.2342.19200300.100.1.25": "DC",
}

type attribute struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// attributeSET is one part of a subject. The suffix tells package asn1 its tag.
type attributeSET []attribute

// spellSubject writes a subject as Java's X500Principal does, since ACLs and
// super.users hold that text. Go's own spelling reorders it and escapes less.
func spellSubject(der []byte) (string, error) {
	var sequence []attributeSET
	if _, err := asn1.Unmarshal(der, &sequence); err != nil {
		return "", errors.New("the certificate's subject is damaged")
	}
	var parts []string
	for _, set := range slices.Backward(sequence) {
		var spelt []string
		for _, a := range set {
			spelt = append(spelt, a.String())
		}
		parts = append(parts, strings.Join(spelt, "+"))
	}
	return strings.Join(parts, ","), nil
}

func (a attribute) String() string {
	keyword, known := keywords[a.Type.String()]
	if !known {
		return a.Type.String() + "=#" + hex.EncodeToString(a.Value.FullBytes)
	}
	var text string
	if _, err := asn1.Unmarshal(a.Value.FullBytes, &text); err != nil {
		if a.Value.Tag != asn1.TagPrintableString { // Some authorities put more in one than it may hold.
			return keyword + "=#" + hex.EncodeToString(a.Value.FullBytes)
		}
		text = string(a.Value.Bytes)
	}
	return keyword + "=" + escapeValue(text)
}

func escapeValue(text string) string {
	const padding = " \r"
	first, end := len(text)-len(strings.TrimLeft(text, padding)), len(strings.TrimRight(text, padding))
	var escaped strings.Builder
	for i, r := range text {
		switch {
		case r == 0:
			escaped.WriteString(`\00`)
			continue
		case i < first || i >= end || strings.ContainsRune(`,=+<>#;"\`, r):
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
