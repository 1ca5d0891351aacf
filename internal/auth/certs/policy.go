package certs

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// policy is the versions and suites that a handshake may settle on.
type policy struct {
	min, max uint16
	suites   []uint16 // of both versions; nil for Go's choice
}

func parsePolicy(protocols, suites setting) (policy, error) {
	var tls12, tls13 bool
	for _, name := range splitList(cmp.Or(protocols.value, "TLSv1.2,TLSv1.3")) {
		switch strings.ToUpper(name) {
		case "TLSV1.2":
			tls12 = true
		case "TLSV1.3":
			tls13 = true
		case "TLSV1.1", "TLSV1", "SSLV3", "SSLV2HELLO": // Old files list them, and Java no longer speaks them either.
		default:
			return policy{}, protocols.errorf("%q is not a version of TLS", name)
		}
	}
	if !tls12 && !tls13 {
		return policy{}, protocols.errorf("needs TLSv1.2 or TLSv1.3")
	}

	p := policy{min: tls.VersionTLS13, max: tls.VersionTLS12}
	if names := splitList(suites.value); len(names) > 0 {
		listed12 := false
		for _, suite := range tls.CipherSuites() {
			if slices.Contains(names, suite.Name) {
				p.suites = append(p.suites, suite.ID)
				listed12 = listed12 || slices.Contains(suite.SupportedVersions, tls.VersionTLS12)
			}
		}
		// Go takes no list for TLS 1.3. It picks this suite, so without it we cannot offer that version.
		tls12, tls13 = tls12 && listed12, tls13 && slices.Contains(p.suites, tls.TLS_AES_128_GCM_SHA256)
		if !tls12 && !tls13 {
			return policy{}, suites.errorf("none can be used with %s: TLS 1.2 needs a TLS_ECDHE suite, and TLS 1.3 needs TLS_AES_128_GCM_SHA256", protocols.name)
		}
	}
	if tls12 {
		p.min = tls.VersionTLS12
	}
	if tls13 {
		p.max = tls.VersionTLS13
	}
	return p, nil
}

// checkSuite holds TLS 1.3 to the list too.
func (p policy) checkSuite(state tls.ConnectionState) error {
	if p.suites != nil && !slices.Contains(p.suites, state.CipherSuite) {
		return fmt.Errorf("%s is not in ssl.cipher.suites", tls.CipherSuiteName(state.CipherSuite))
	}
	return nil
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
