package sasl

import "github.com/twmb/franz-go/pkg/kerr"

// Failure is the end of a login, and of its connection.
type Failure struct {
	Code    *kerr.Error // nil if there is no verdict, and so no answer
	Message string      // for the client
	Reason  string      // for the log, which may know more
	User    string      // only one who exists: any other name may be a mistyped password
}

func refuse(reason string) *Failure {
	return &Failure{Code: kerr.SaslAuthenticationFailed, Message: "Authentication failed: " + reason, Reason: reason}
}

func wrongPassword(user string, known bool) *Failure {
	f := refuse("invalid username or password")
	if f.Reason = "unknown user"; known {
		f.Reason, f.User = "wrong password", user
	}
	return f
}

// checkAuthzid lets a client act only as itself.
func checkAuthzid(authzid, user string) *Failure {
	if authzid != "" && authzid != user {
		return refuse("the authorization id differs from the username")
	}
	return nil
}
