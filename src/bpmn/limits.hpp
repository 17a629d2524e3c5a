#pragma once

// What bounds the work that a model or an instance can cause.

#include <cstddef>

namespace pawl::detail::bpmn_limits {

inline constexpr std::size_t file_bytes = std::size_t{8} << 20;
inline constexpr std::size_t file_elements = 200'000;
inline constexpr int file_nesting = 48;

inline constexpr std::size_t expression_bytes = 8192;  // Between one pair of braces.
inline constexpr int expression_nesting = 40;
inline constexpr int expression_height = 200;                    // A chain of operators is as high as it is long.
inline constexpr std::size_t text_bytes = std::size_t{4} << 20;  // Of what an expression builds.

inline constexpr std::size_t step_passages = 100'000;
inline constexpr std::size_t step_variable_bytes = std::size_t{64} << 20;  // Written in one step.
inline constexpr std::size_t family_executions = 20'000;
inline constexpr std::size_t family_waits = 40'000;
inline constexpr std::size_t family_variable_bytes = std::size_t{16} << 20;
inline constexpr int call_depth = 32;

}  // namespace pawl::detail::bpmn_limits
