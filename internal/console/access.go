package console

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"go.uber.org/zap"
)

// Access says who sees more than the probes. The zero value lets anybody.
type Access struct {
	Username string
	Password string // If set, it is asked for.
	// Confidential reports whether, with no password to ask for, names must be
	// withheld from everybody. It may be nil.
	Confidential func() bool

	logger *zap.Logger
}

// namingLabels are those whose values clients chose.
var namingLabels = []string{"topic", "consumergroup"}

const withheld = "This cluster's clients must authenticate, so its topics and groups are not shown to everybody.\n" +
	"Set highwater.http.password, or else highwater.http.anonymous.enable=true."

func (a Access) withholds() bool {
	return a.Password == "" && a.Confidential != nil && a.Confidential()
}

// askPassword lets through only who knows the password, if there is one.
func (a Access) askPassword(next http.Handler) http.Handler {
	if a.Password == "" {
		return next
	}
	// Digests have one length, so the time of a comparison gives nothing away.
	want := sha256.Sum256([]byte(a.Username + ":" + a.Password))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		username, password, tried := r.BasicAuth()
		if got := sha256.Sum256([]byte(username + ":" + password)); subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			if tried { // A browser first asks with none. The name stays out, as it may be a mistyped password.
				a.logger.Warn("refused an HTTP login", zap.String("remote", r.RemoteAddr))
			}
			w.Header().Set("WWW-Authenticate", `Basic realm="Highwater", charset="UTF-8"`)
			http.Error(w, "Give highwater.http.username and highwater.http.password.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// guard is for routes that are of no use without names.
func (a Access) guard(next http.Handler) http.Handler {
	return a.askPassword(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if a.withholds() {
			http.Error(w, withheld, http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}))
}

// screen leaves out the series that name a topic or a group, while names are withheld.
func (a Access) screen(all prometheus.Gatherer) prometheus.Gatherer {
	return prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, err := all.Gather()
		if a.withholds() {
			families = slices.DeleteFunc(families, func(f *dto.MetricFamily) bool { return slices.ContainsFunc(f.GetMetric(), names) })
		}
		return families, err
	})
}

func names(m *dto.Metric) bool {
	return slices.ContainsFunc(m.GetLabel(), func(l *dto.LabelPair) bool { return slices.Contains(namingLabels, l.GetName()) })
}
