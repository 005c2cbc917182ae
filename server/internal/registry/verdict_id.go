package registry

import (
	"strconv"
	"strings"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/models/verify"
)

// A verdict's id is its session's id and its number there, as "SESSION-NUMBER" in hexadecimal.
// Session 0 stands for none. No id is empty, since Anchor would take that as "the only live track".
const (
	idBase      = 16
	idSeparator = "-"
)

// AppendVerdictID appends the name by which [Device.Anchor] knows verdict i.
func (j *Judgement) AppendVerdictID(dst []byte, i int) []byte {
	dst = append(strconv.AppendInt(dst, int64(j.session), idBase), idSeparator...)
	return strconv.AppendUint(dst, uint64(j.Verdicts[i].ID), idBase)
}

// ownVerdict returns the number of a verdict of the live session, or zero for an empty id.
func (d *Device) ownVerdict(id string) (verify.VerdictID, error) {
	refuse := func(cause string) (verify.VerdictID, error) {
		return 0, apierror.New(apierror.AnchorRefused,
			"%s; authenticate a fresh transmission that carries the proof, and anchor its verdict on the same server", cause)
	}
	if id == "" {
		if d.session == nil {
			return refuse("this server has no live track of the device")
		}
		return 0, nil
	}
	sessionText, numberText, _ := strings.Cut(id, idSeparator)
	session, sessionErr := strconv.ParseInt(sessionText, idBase, 64)
	number, numberErr := strconv.ParseUint(numberText, idBase, 64)
	switch {
	case sessionErr != nil || numberErr != nil:
		return refuse("verdictId is not the id of a verdict")
	case session == 0 || number == 0:
		return refuse("the verdict is of a recording, or of a frame that joined no track")
	case d.session == nil || session != int64(d.session.id):
		return refuse("the verdict is of another device or replica, or from before a restart or a revocation")
	}
	return verify.VerdictID(number), nil
}
