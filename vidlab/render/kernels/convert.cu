// Decoded pictures to upright RGB, cropped and resized on the way.
// The structs that kernels take are mirrored in cuda_convert.py.

constexpr int TONE_STEPS = 65535;

// Where a picture's samples lie and what they mean. Offsets, pitches and steps are in samples.
struct Coding {
    const float* light;  // the tables of tone.py, or null if the picture is not HDR
    const u8* levels;
    float matrix[12];  // samples to RGB from 0 to 1
    float gamut[12];
    float luma[3];
    float luma_power;
    float siting[4];  // the chroma index is (scale, offset) of the luma index, across then down
    int width, height, chroma_width, chroma_height;
    int pitch, step, chroma_pitch, chroma_step, cb_offset, cr_offset;
    int deep, transpose, flip_x, flip_y;
};

struct Decoded {
    const u8* samples;
    const Coding& c;

    DEVICE float sample(int index) const {
        return c.deep ? __ldg((const u16*)samples + index) : __ldg(samples + index);
    }

    DEVICE void read(int x, int y, u32 (&words)[1]) const {
        const int width = c.transpose ? c.height : c.width;
        x = c.flip_x ? width - 1 - clamped(x, width) : clamped(x, width);
        if (c.flip_y) y = (c.transpose ? c.width : c.height) - 1 - y;
        words[0] = c.transpose ? stored(y, x) : stored(x, y);
    }

    DEVICE u32 stored(int x, int y) const {
        const float u = x * c.siting[0] + c.siting[1], v = y * c.siting[2] + c.siting[3];
        const int left = floorf(u), top = floorf(v);
        Rgb yuv = {sample(y * c.pitch + x * c.step), 0, 0};
        for (int j = 0; j < 2; ++j) {
            for (int i = 0; i < 2; ++i) {
                const float weight = (1 - fabsf(u - (left + i))) * (1 - fabsf(v - (top + j)));
                const int at = clamped(top + j, c.chroma_height) * c.chroma_pitch +
                               clamped(left + i, c.chroma_width) * c.chroma_step;
                yuv.g += weight * sample(c.cb_offset + at);
                yuv.b += weight * sample(c.cr_offset + at);
            }
        }
        const Rgb rgb = transform(c.matrix, yuv);
        return c.light ? tone_mapped(rgb) : pack({255 * rgb.r, 255 * rgb.g, 255 * rgb.b});
    }

    DEVICE static int tone_step(float share) { return rintf(__saturatef(share) * TONE_STEPS); }

    DEVICE u32 tone_level(float light) const { return c.levels[tone_step(sqrtf(fmaxf(light, 0)))]; }

    DEVICE u32 tone_mapped(Rgb signal) const {
        Rgb light = {c.light[tone_step(signal.r)], c.light[tone_step(signal.g)],
                     c.light[tone_step(signal.b)]};
        const float luma = c.luma[0] * light.r + c.luma[1] * light.g + c.luma[2] * light.b;
        const float gain = powf(fmaxf(luma, 1e-12f), c.luma_power);
        light = transform(c.gamut, {gain * light.r, gain * light.g, gain * light.b});
        return tone_level(light.r) | tone_level(light.g) << 8 | tone_level(light.b) << 16;
    }
};

// A picture's samples and its output, for each frame of a launch.
struct Pictures {
    u8* addresses[32][2];
};

extern "C" __global__ void __launch_bounds__(THREADS)
    convert(const Pictures pictures, const Coding coding, const Resize spec) {
    resize<1>(Decoded{pictures.addresses[blockIdx.z][0], coding}, spec, pictures.addresses[blockIdx.z][1]);
}
