package sasl

import (
	"encoding/base64"
	"strings"
)

const (
	// plainHeader is that of a client with no channel binding and no authorization id.
	plainHeader = "n,,"

	// maxMessageBytes bounds what a login keeps of a stranger's message. It has
	// room for the longest name that a user can have, escaped and given twice.
	maxMessageBytes = 8 << 10
)

var unescapeName = strings.NewReplacer("=2C", ",", "=3D", "=")

// clientFirst is FLAG,[a=AUTHZID],n=USER,r=NONCE[,EXTENSION]...
type clientFirst struct {
	header, bare         string // up to the second comma, and after it
	authzid, user, nonce string
	bindsChannel         bool
	delegationToken      bool
}

func parseClientFirst(message string) (m clientFirst, ok bool) {
	fields := strings.SplitN(message, ",", 5)
	if len(fields) < 4 || len(message) > maxMessageBytes {
		return m, false
	}
	flag, authzid := fields[0], fields[1]
	m.header = flag + "," + authzid + ","
	m.bare = message[len(m.header):]
	m.bindsChannel = strings.HasPrefix(flag, "p=")
	if flag != "n" && flag != "y" && !m.bindsChannel {
		return m, false
	}
	if m.authzid, ok = parseName(authzid, "a="); !ok && authzid != "" {
		return m, false
	}
	if m.user, ok = parseName(fields[2], "n="); !ok {
		return m, false
	}
	if len(fields) == 5 {
		m.delegationToken = strings.Contains(","+fields[4]+",", ",tokenauth=true,")
	}
	m.nonce, ok = strings.CutPrefix(fields[3], "r=")
	return m, ok && m.nonce != "" && !strings.ContainsFunc(m.nonce, func(r rune) bool { return r < '!' || r > '~' })
}

func parseName(field, prefix string) (string, bool) {
	name, ok := strings.CutPrefix(field, prefix)
	escapes := strings.Count(name, "=2C") + strings.Count(name, "=3D")
	if !ok || name == "" || strings.Contains(name, "\x00") || strings.Count(name, "=") != escapes {
		return "", false
	}
	return unescapeName.Replace(name), true
}

// clientFinal is c=HEADER,r=NONCE[,EXTENSION]...,p=PROOF
type clientFinal struct {
	header, nonce string
	unproved      string // all before the proof
	proof         []byte
}

func parseClientFinal(message string) (m clientFinal, ok bool) {
	unproved, proof, _ := strings.Cut(message, ",p=")
	fields := strings.SplitN(unproved, ",", 3)
	if len(fields) < 2 {
		return m, false
	}
	encoded, hasHeader := strings.CutPrefix(fields[0], "c=")
	nonce, hasNonce := strings.CutPrefix(fields[1], "r=")
	header, headerErr := base64.StdEncoding.DecodeString(encoded)
	decoded, proofErr := base64.StdEncoding.DecodeString(proof)
	return clientFinal{string(header), nonce, unproved, decoded}, hasHeader && hasNonce && headerErr == nil && proofErr == nil
}
