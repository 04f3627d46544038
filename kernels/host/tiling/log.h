// The logging and checking macros. Errors are kept for the message of a rejected shape. Other levels cost nothing:
// as with CANN's default level, their arguments are not evaluated.
#pragma once

#include <cstdarg>
#include <cstdint>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

namespace mhclab::host {

void log_error(const char* file, int line, const char* format, ...);
void log_error_list(const char* file, int line, const char* format, va_list arguments);
std::string& error_log();

template <class T>
std::string text_of(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>)
        return std::to_string(static_cast<std::conditional_t<std::is_floating_point_v<T>, double, int64_t>>(value));
    else if constexpr (std::is_pointer_v<T>)
        return value ? value : "";
    else
        return std::string(value);
}

}  // namespace mhclab::host

#define MHCLAB_NO_LOG \
    do {              \
    } while (0)
#define MHCLAB_LOG_ERROR(...) ::mhclab::host::log_error(__FILE__, __LINE__, __VA_ARGS__)

#define OP_LOGD(...) MHCLAB_NO_LOG
#define OP_LOGI(...) MHCLAB_NO_LOG
#define OP_LOGW(...) MHCLAB_NO_LOG
#define OP_EVENT(...) MHCLAB_NO_LOG
#define OP_LOG_FULL(...) MHCLAB_NO_LOG
#define OPS_LOG_FULL(...) MHCLAB_NO_LOG
#define OP_LOGD_FULL(...) MHCLAB_NO_LOG
#define D_OP_LOGD(...) MHCLAB_NO_LOG
#define D_OP_LOGI(...) MHCLAB_NO_LOG
#define D_OP_LOGW(...) MHCLAB_NO_LOG
#define OP_LOGE(who, ...) MHCLAB_LOG_ERROR(__VA_ARGS__)
#define D_OP_LOGE(who, ...) MHCLAB_LOG_ERROR(__VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT(who, ...) MHCLAB_LOG_ERROR(__VA_ARGS__)
#define OpLogSub(module, level, who, ...) ((level) == DLOG_ERROR ? MHCLAB_LOG_ERROR(__VA_ARGS__) : void())
#define OpLogErrSub(module, level, who, ...) MHCLAB_LOG_ERROR(__VA_ARGS__)

// These repeat, for the framework, what has just been logged.
#define REPORT_INNER_ERR_MSG(...) MHCLAB_NO_LOG
#define REPORT_INNER_ERROR(...) MHCLAB_NO_LOG
#define REPORT_CALL_ERROR(...) MHCLAB_NO_LOG
#define REPORT_INPUT_ERROR(...) MHCLAB_NO_LOG
#define REPORT_PREDEFINED_ERR_MSG(...) MHCLAB_NO_LOG

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define DLOG_NULL 4
#define DLOG_EVENT 0x10
#define DLOG_TYPE_DEBUG 0
#define MSG_LENGTH 1024
#define OPS_UTILS_LOG_SUB_MOD_NAME "OP_TILING"  // a repository's build sets these two
#define OPS_UTILS_LOG_PACKAGE_TYPE ""
#define AlogCheckDebugLevel(module, level) (int((level) == DLOG_ERROR))
#define CheckLogLevel(module, level) (int((level) == DLOG_ERROR))
#define AlogRecord(module, type, level, ...) MHCLAB_LOG_ERROR(__VA_ARGS__)
#define DlogRecord(module, level, ...) MHCLAB_LOG_ERROR(__VA_ARGS__)
#define dlog_error(module, ...) MHCLAB_LOG_ERROR(__VA_ARGS__)
#define dlog_warn(...) MHCLAB_NO_LOG
#define dlog_info(...) MHCLAB_NO_LOG
#define dlog_debug(...) MHCLAB_NO_LOG

#define likely(condition) (!!(condition))
#define unlikely(condition) (!!(condition))

#define OP_CHECK_IF(condition, log, action) \
    do {                                    \
        if (condition) {                    \
            log;                            \
            action;                         \
        }                                   \
    } while (0)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
    OP_CHECK_IF((pointer) == nullptr, MHCLAB_LOG_ERROR("%s is nullptr", #pointer), return ge::GRAPH_FAILED)

#define MHCLAB_TEXT(value) ::mhclab::host::text_of(value).c_str()
#define MHCLAB_LOG_EXPECTED(what, who, name, found, wanted)                                               \
    MHCLAB_LOG_ERROR("%s has the " what " %s, and should have %s", MHCLAB_TEXT(name), MHCLAB_TEXT(found), \
                     MHCLAB_TEXT(wanted))
#define MHCLAB_LOG_REASON(what, who, name, found, reason) \
    MHCLAB_LOG_ERROR("%s: invalid " what " %s: %s", MHCLAB_TEXT(name), MHCLAB_TEXT(found), MHCLAB_TEXT(reason))

#define OP_LOGE_WITH_INVALID_INPUT(who, name) MHCLAB_LOG_ERROR("%s is missing or invalid", MHCLAB_TEXT(name))
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(who, name, reason) \
    MHCLAB_LOG_ERROR("%s is invalid: %s", MHCLAB_TEXT(name), MHCLAB_TEXT(reason))
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(who, where, ...) MHCLAB_LOG_REASON("setting", who, __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(...) MHCLAB_LOG_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(...) MHCLAB_LOG_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(...) MHCLAB_LOG_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT(...) MHCLAB_LOG_EXPECTED("format", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE(...) MHCLAB_LOG_EXPECTED("size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(...) MHCLAB_LOG_EXPECTED("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(...) MHCLAB_LOG_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(...) MHCLAB_LOG_EXPECTED("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(...) MHCLAB_LOG_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(...) MHCLAB_LOG_EXPECTED("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) MHCLAB_LOG_EXPECTED("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) MHCLAB_LOG_EXPECTED("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(...) MHCLAB_LOG_EXPECTED("stride", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(...) MHCLAB_LOG_EXPECTED("tensor count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) MHCLAB_LOG_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) MHCLAB_LOG_REASON("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) MHCLAB_LOG_REASON("dtypes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) MHCLAB_LOG_REASON("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) MHCLAB_LOG_REASON("formats", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) MHCLAB_LOG_REASON("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) MHCLAB_LOG_REASON("shapes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) MHCLAB_LOG_REASON("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) MHCLAB_LOG_REASON("ranks", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) MHCLAB_LOG_REASON("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) MHCLAB_LOG_REASON("sizes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM_WITH_REASON(...) MHCLAB_LOG_REASON("tensor count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(...) MHCLAB_LOG_REASON("tensor counts", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) MHCLAB_LOG_REASON("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) MHCLAB_LOG_REASON("values", __VA_ARGS__)
