/* SPDX-License-Identifier: MIT */
/*
 * A source is a model in its framework's own terms: operators and their tensors. A plug-in
 * describes what its framework shows it, and the library maps that as it would a model file. The
 * rules of npu.h hold here too, but that a constant's data is borrowed. Like a graph, a source must
 * not be used while it is being changed.
 */
#ifndef NPU_SOURCE_H
#define NPU_SOURCE_H

#include <npu/npu.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct npu_source npu_source;

typedef enum NPU_ENUM(npu_dialect) { NPU_DIALECT_TFLITE = 1, NPU_DIALECT_ONNX = 2 } npu_dialect;

#define NPU_UNKNOWN_RANK UINT32_MAX

typedef struct npu_source_tensor {
    uint32_t struct_size;
    npu_role role;    /* CONSTANT, STATE for a variable, or else INTERMEDIATE */
    const char* name; /* may be NULL */
    int32_t type;     /* a TensorType of TFLite's schema, or a TensorProto.DataType of ONNX */
    uint32_t rank;
    const int64_t* shape;            /* a negative extent is free */
    const char* const* extent_names; /* may be NULL; free extents of one name are equal */
    uint32_t scale_count;            /* 0 when not quantized, as ONNX's tensors never are */
    uint32_t scale_axis;
    const float* scales;
    const int32_t* zero_points;
    uint64_t zero_point_count; /* as many as the scales, one for all, or none */
    const void* data;          /* a constant's value, read when the source is checked or compiled */
    uint64_t size;             /* bytes of `data` */
    const char* problem;       /* NULL, or why nothing can use it, such as "has no type" */
    /*
     * For a constant in TFLite's sparse format, these lists, each after its length: the traversal
     * order, the block map, and for each traversed dimension either its dense size and an empty
     * list, or its segments and its indices.
     */
    const int32_t* sparsity;
    uint64_t sparsity_count;
} npu_source_tensor;

typedef struct npu_source_operator {
    uint32_t struct_size;
    int32_t code;       /* a BuiltinOperator of TFLite's schema, if `kind` is NULL */
    const char* kind;   /* an ONNX type such as "Conv", or the name of a custom TFLite operator */
    const char* domain; /* NULL or empty for ONNX's own */
    const char* name;   /* may be NULL */
    /* ONNX's, or those of <npu/tflite_options.h>. A list of strings is one, with a space after
     * each. */
    const npu_attribute* attributes;
    const uint32_t* inputs;        /* NPU_NO_TENSOR for one that is left out */
    const uint32_t* outputs;       /* likewise */
    const uint32_t* intermediates; /* TFLite's */
    uint32_t attribute_count;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t intermediate_count;
    const void* custom_options; /* of a custom TFLite operator */
    uint64_t custom_options_size;
} npu_source_operator;

/* `opset` is the version of ONNX's own operators, and 0 for TFLite. */
NPU_API npu_status npu_source_create(npu_dialect dialect, int64_t opset, npu_source** source);
NPU_API void npu_source_release(npu_source* source);

/*
 * Describes a tensor, in place of what was said of it before. The ids are the caller's to choose.
 * A tensor may be described after the operators that use it, and until then is of no known type.
 */
NPU_API npu_status npu_source_set_tensor(npu_source* source, uint32_t id,
                                         const npu_source_tensor* tensor);

/*
 * Directs the next two functions to another list of operators, such as a branch or the body of a
 * loop. Body 0 is the model itself. All have one set of tensors, so ONNX's can read from outside.
 */
NPU_API npu_status npu_source_select_body(npu_source* source, uint32_t body);

/* A custom operator that has the name of one of these kernels, in any domain, is computed by it. */
NPU_API npu_status npu_source_add_kernels(npu_source* source, const npu_kernels* kernels);

/* Operators are numbered from 0 as they are added, and come after those that they read from. */
NPU_API npu_status npu_source_add_operator(npu_source* source, const npu_source_operator* op);

/*
 * A program binds these in the order given, but for an input that is described as a constant, which
 * is compiled in. Its states are the variables that it uses, under their names.
 */
NPU_API npu_status npu_source_set_interface(npu_source* source, const uint32_t* inputs,
                                            uint32_t input_count, const uint32_t* outputs,
                                            uint32_t output_count);

/*
 * Calls `visit` for each operator of body 0, whether an output needs it or not, with the
 * framework's name as its kind. The outputs of one that is refused are taken to be as they are
 * described. An operator is not refused for the want of a free extent, or of a rank, if some shape
 * would fit it.
 */
NPU_API npu_status npu_source_check(const npu_source* source, npu_placement_fn visit,
                                    void* context);

/*
 * Compiles what the outputs need, as npu_program_load() does a model, and through the same cache.
 * The program borrows nothing, but with `share_weights` the constants, until it is released. With
 * that option or a range, each constant is hashed only once, so describe it again when it changes.
 */
NPU_API npu_status npu_source_compile(const npu_source* source, const npu_device* device,
                                      const char* const* options, npu_program** program);

#ifdef __cplusplus
}
#endif

#endif /* NPU_SOURCE_H */
