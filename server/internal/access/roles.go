package access

import (
	"slices"

	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/pki"
)

// rule says who may call a method, and which of the caller's limits the call counts against.
type rule struct {
	stream bool
	roles  []pki.Role
}

func call(roles ...pki.Role) rule   { return rule{roles: roles} }
func stream(roles ...pki.Role) rule { return rule{stream: true, roles: roles} }

const admin, core, capture, gate = pki.Admin, pki.Core, pki.Capture, pki.Gate

// rules is the role table. A method or a role that it omits is denied.
var rules = map[string]rule{
	phyauthv1.AuthService_Enroll_FullMethodName:             stream(admin),
	phyauthv1.AuthService_Train_FullMethodName:              stream(admin),
	phyauthv1.AuthService_Authenticate_FullMethodName:       call(admin, core, capture),
	phyauthv1.AuthService_AuthenticateStream_FullMethodName: stream(admin, core, capture),
	phyauthv1.AuthService_Anchor_FullMethodName:             call(admin, core),
	phyauthv1.AuthService_WatchChallenges_FullMethodName:    stream(admin, core),
	phyauthv1.AuthService_GetStanding_FullMethodName:        call(admin, core, gate),
	phyauthv1.AuthService_WatchStanding_FullMethodName:      stream(admin, core, gate),
	phyauthv1.AuthService_ListTracks_FullMethodName:         call(admin),
	phyauthv1.AuthService_WatchTracks_FullMethodName:        stream(admin), // channel values are personal data
	phyauthv1.AuthService_WatchFleet_FullMethodName:         stream(admin),
	// Every caller resolves an alias before it can route to the device's replica.
	phyauthv1.AuthService_Resolve_FullMethodName: call(admin, core, capture, gate),

	phyauthv1.RegistryService_GetDevice_FullMethodName:               call(admin),
	phyauthv1.RegistryService_ListDevices_FullMethodName:             call(admin),
	phyauthv1.RegistryService_AddAlias_FullMethodName:                call(admin, core), // core: RNTIs only
	phyauthv1.RegistryService_RemoveAlias_FullMethodName:             call(admin, core), // likewise
	phyauthv1.RegistryService_SetMobile_FullMethodName:               call(admin),
	phyauthv1.RegistryService_RevokeDevice_FullMethodName:            call(admin),
	phyauthv1.RegistryService_ReinstateDevice_FullMethodName:         call(admin),
	phyauthv1.RegistryService_DeleteDevice_FullMethodName:            call(admin),
	phyauthv1.RegistryService_ListModels_FullMethodName:              call(admin),
	phyauthv1.RegistryService_ActivateModel_FullMethodName:           call(admin),
	phyauthv1.RegistryService_ExportModel_FullMethodName:             stream(admin),
	phyauthv1.RegistryService_GetJob_FullMethodName:                  call(admin),
	phyauthv1.RegistryService_ListJobs_FullMethodName:                call(admin),
	phyauthv1.RegistryService_CancelJob_FullMethodName:               call(admin),
	phyauthv1.RegistryService_RevokeCertificate_FullMethodName:       call(admin),
	phyauthv1.RegistryService_ListRevokedCertificates_FullMethodName: call(admin, gate),
	phyauthv1.RegistryService_ListAuditEvents_FullMethodName:         call(admin),

	grpc_health_v1.Health_Check_FullMethodName: call(admin, core, capture, gate),
	grpc_health_v1.Health_List_FullMethodName:  call(admin, core, capture, gate),
	grpc_health_v1.Health_Watch_FullMethodName: stream(admin, core, capture, gate),

	grpc_reflection_v1.ServerReflection_ServerReflectionInfo_FullMethodName:      stream(admin, core, capture, gate),
	grpc_reflection_v1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: stream(admin, core, capture, gate),
}

func (r rule) allows(role pki.Role) bool { return slices.Contains(r.roles, role) }
